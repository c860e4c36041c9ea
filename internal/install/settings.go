package install

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// Needs is what a gateway's config lacks for the plugin. The zero value lacks nothing.
//
// An allow list is never among them: the gateway adds a plugin with an entry to one that
// exists, and a new one would unload every plugin that it does not name.
type Needs struct {
	PluginsEnabled     bool // plugins.enabled is false
	NotDenied          bool // plugins.deny names the plugin
	Entry              bool // the plugin's entry is missing or switched off
	ConversationAccess bool // the plugin loads without it, but sees less
}

// Check returns what config lacks.
func Check(config *openclaw.Config) Needs {
	plugins := config.Plugins
	entry := plugins.Entries[PluginID]
	access := is(entry.Hooks.AllowConversationAccess, true)
	named := is(entry.Enabled, true) || entry.Enabled == nil && slices.Contains(plugins.Allow, PluginID)
	return Needs{
		PluginsEnabled:     is(plugins.Enabled, false),
		NotDenied:          slices.Contains(plugins.Deny, PluginID),
		Entry:              !named,
		ConversationAccess: !access,
	}
}

// entryOutlivesFiles reports whether removing the plugin would leave config invalid. OpenClaw
// 2026.9 does not notice the loss of a plugin that it has listed as disabled, and then fails on
// its entry. It lists one so even when only the allow list leaves it out.
func entryOutlivesFiles(config *openclaw.Config) bool {
	_, hasEntry := config.Plugins.Entries[PluginID]
	allow := config.Plugins.Allow
	return hasEntry && (!Check(config).Loads() || len(allow) > 0 && !slices.Contains(allow, PluginID))
}

// Loads reports whether the gateway would load the plugin as it is.
func (n Needs) Loads() bool { return !n.PluginsEnabled && !n.NotDenied && !n.Entry }

// Changes lists the edits that meet n, one sentence each.
func (n Needs) Changes() []string {
	var changes []string
	add := func(needed bool, change string) {
		if needed {
			changes = append(changes, change)
		}
	}
	add(n.PluginsEnabled, "set plugins.enabled to true (other plugins will load too)")
	add(n.NotDenied, `remove "`+PluginID+`" from plugins.deny`)
	add(n.Entry, "set plugins.entries."+PluginID+".enabled to true")
	add(n.ConversationAccess, "set plugins.entries."+PluginID+".hooks.allowConversationAccess to true")
	return changes
}

// Snippet is the plugin's whole entry, to paste into the config.
const Snippet = `"plugins": {
  "entries": {
    "` + PluginID + `": { "enabled": true, "hooks": { "allowConversationAccess": true } }
  }
}`

func is(setting *bool, value bool) bool { return setting != nil && *setting == value }
