// Package plugin holds the OpenClaw plugin, for the installer to write out.
package plugin

import "embed"

// Files is the plugin as shipped, without its tests.
//
//go:embed child.js index.js link.js pick.js policy.js producer.js queue.js recorder.js package.json openclaw.plugin.json
var Files embed.FS
