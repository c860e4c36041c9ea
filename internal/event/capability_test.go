package event

import (
	"slices"
	"testing"
)

// Ledgers name profiles by these digests. A change of a rating needs a new profileVersion, and new ones here.
func TestProfileDigestsArePinned(t *testing.T) {
	for _, test := range []struct {
		source           Source
		openclaw, digest string
	}{
		{Plugin, OpenClawJuly, "cap_f8b7828a06a30cca317dee3f10a861f7465a5e305d444f79675651ed2371e7fb"},
		{Poll, OpenClawJuly, "cap_071d2b260ca8cf57873a21823e277290926f6b3b2d2b48ebe54aa7935a5987ef"},
		{Plugin, OpenClawSeptember, "cap_5d846bacdba655a63e5317357d37e9d7f5d89ca75243f83d36a9ca748a4012a5"},
		{Poll, OpenClawSeptember, "cap_a3399cd35f346a6cd901e144c3ea2698ea626614c04d33131353c1abbb4d1fdf"},
	} {
		if got := ProfileDigest(test.source, test.openclaw); got != test.digest {
			t.Errorf("%s on %s: %s", test.source, test.openclaw, got)
		}
		for backend, signals := range ProfileOf(test.source, test.openclaw).Backends {
			if i := slices.IndexFunc(Signals, func(s Signal) bool { return signals[s] == "" }); i >= 0 {
				t.Errorf("%s has no rating for %s", backend, Signals[i])
			}
		}
	}
}

func TestWhatIsUntriedHasNoTriedProfile(t *testing.T) {
	for version, nearest := range map[string]string{"2026.4.29": OpenClawJuly, "2026.9.7": OpenClawSeptember, "2026.10.1": OpenClawSeptember, "": OpenClawSeptember} {
		if p := ProfileOf(Plugin, version); p.Tried || p.OpenClaw != nearest || p.Digest() == ProfileDigest(Plugin, nearest) {
			t.Errorf("%q has the profile %+v", version, p)
		}
	}
	if ProfileOf(Plugin, OpenClawSeptember).Backends[BackendCodex] != nil {
		t.Error("Codex is rated, though it has not been tried")
	}
}

func TestAnAllowedApprovalNeedsSeptember(t *testing.T) {
	if !slices.Contains(Unsupplied(BackendEmbedded, OpenClawJuly), SignalAllowed) || slices.Contains(Unsupplied(BackendEmbedded, OpenClawSeptember), SignalAllowed) {
		t.Error("only 2026.9 stores an approval that was allowed")
	}
}
