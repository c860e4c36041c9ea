//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goccy/go-json/v2"
)

// gatewayCompose is a synthetic stand-in for OpenClaw's docker-compose.yml, with the names and paths of its manual.
const gatewayCompose = `services:
  openclaw-gateway:
    image: ${OPENCLAW_IMAGE}
    user: "1000:1000"
    environment: {HOME: /home/node}
    ports: ["18789:18789"]
    volumes: ["${OPENCLAW_CONFIG_DIR}:/home/node/.openclaw"]
`

// A composed service is as docker-compose config prints it.
type composed struct {
	User        string            `json:"user"`
	Entrypoint  []string          `json:"entrypoint"`
	Environment map[string]string `json:"environment"`
	ReadOnly    bool              `json:"read_only"`
	Tmpfs       []string          `json:"tmpfs"`
	Volumes     []volume          `json:"volumes"`
	Ports       []port            `json:"ports"`
}

type volume struct {
	Type     string `json:"type"`
	Source   string `json:"source"`
	Target   string `json:"target"`
	ReadOnly bool   `json:"read_only"`
}

type port struct {
	HostIP    string `json:"host_ip"`
	Published string `json:"published"`
	Target    int    `json:"target"`
}

// compose lays a recipe over the gateway's file in dir, and returns the services.
func compose(t *testing.T, dir, recipe string) map[string]composed {
	base := filepath.Join(dir, "docker-compose.yml")
	must(t, os.WriteFile(base, []byte(gatewayCompose), 0o600))
	cmd := exec.Command(tool(t, "docker-compose/bin/docker-compose"), "-f", base, "-f", recipe, "config", "--format", "json")
	cmd.Env = []string{"HOME=" + dir, "OPENCLAW_IMAGE=openclaw/openclaw", "OPENCLAW_CONFIG_DIR=" + dir + "/state"}
	var project struct {
		Services map[string]composed `json:"services"`
	}
	must(t, json.Unmarshal([]byte(output(t, cmd)), &project))
	return project.Services
}

// recipes names the service that holds the recorder in each.
var recipes = map[string]string{"child": "openclaw-gateway", "sidecar": "clawtrail"}

func TestComposeFiles(t *testing.T) {
	for recipe, holder := range recipes {
		services := compose(t, t.TempDir(), "../packaging/examples/compose."+recipe+".yaml")
		recorder, gateway := services[holder], services["openclaw-gateway"]
		if !slices.Contains(recorder.Ports, port{"127.0.0.1", "7400", 7400}) {
			t.Errorf("%s: the dashboard is not published on loopback: %v", recipe, recorder.Ports)
		}
		i := slices.IndexFunc(recorder.Volumes, func(v volume) bool { return v.Target == recorder.Environment["CLAWTRAIL_HOME"] })
		if i < 0 || recorder.Volumes[i].Type != "volume" {
			t.Fatalf("%s: the ledger is on no volume: %v", recipe, recorder.Volumes)
		}
		shared := slices.ContainsFunc(gateway.Volumes, func(v volume) bool { return v.Source == recorder.Volumes[i].Source })
		if recipe == "sidecar" && (shared || recorder.User == gateway.User) {
			t.Errorf("the gateway can reach the sidecar's ledger: %+v", services)
		}
	}
}
