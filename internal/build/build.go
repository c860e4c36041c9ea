// Package build says which build of clawtrail this is.
package build

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// release is set by the linker.
var release string

// Version returns the release's version, or else the one that Go gave the module, without a leading "v".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return strings.TrimPrefix(cmp.Or(info.Main.Version, "(devel)"), "v")
	}
	return release
}

// Setting returns what the toolchain noted under key, such as "vcs.revision", if anything.
func Setting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}
