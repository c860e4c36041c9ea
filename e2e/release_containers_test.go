//go:build e2e && release && linux

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
)

// A container stands in for Docker's. It has a service's user, variables and mounts, in mount, process and network
// namespaces of its own. The machine, with the account of OpenClaw's image, stands in for that image.
type container struct {
	*exec.Cmd
	t       *testing.T
	service composed
}

const project = "/opt/project"

func (c container) asUser(line ...string) []string {
	uid, gid, _ := strings.Cut(c.service.User, ":")
	return append([]string{"setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "--no-new-privs"}, line...)
}

// newContainer prepares one whose first process is line.
func newContainer(t *testing.T, service composed, line ...string) container {
	script := "mount -t proc proc /proc; ip link set lo up\n"
	for _, dir := range append([]string{"/home", "/run", "/var/lib", "/usr/local/bin"}, service.Tmpfs...) {
		script += "mount -t tmpfs tmpfs " + dir + "\n"
	}
	script += "install -d -o node /home/node\n"
	for _, v := range service.Volumes {
		if v.Type == "volume" { // as Docker makes one where the image has no folder
			v.Source = project + "/volumes/" + v.Source
			must(t, os.MkdirAll(v.Source, 0o755))
		}
		script += fmt.Sprintf("if [ -d %[1]s ]; then mkdir -p %[2]s; else touch %[2]s; fi\nmount --bind -o %[3]s %[1]s %[2]s\n",
			v.Source, v.Target, map[bool]string{true: "ro", false: "rw"}[v.ReadOnly])
	}
	script += "mount -t tmpfs tmpfs " + project + "\n"
	if service.ReadOnly {
		script += "mount -o remount,bind,ro /\n"
	}
	c := container{t: t, service: service}
	c.Cmd = in("/", append([]string{"sh", "-ec", script + `exec "$@"`, "sh"}, c.asUser(line...)...)...)
	c.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET}
	variables := map[string]string{"HOME": "/", "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/bin"}
	maps.Copy(variables, service.Environment)
	for name, value := range variables {
		c.Env = append(c.Env, name+"="+value)
	}
	return c
}

// exec prepares a command as docker compose exec runs it.
func (c container) exec(line ...string) *exec.Cmd {
	cmd := in("/", append([]string{"nsenter", "--target", strconv.Itoa(c.Process.Pid), "--mount", "--pid", "--net"}, c.asUser(line...)...)...)
	cmd.Env = c.Env
	return cmd
}

// checkDashboard follows the link of clawtrail open as a browser on the host would.
func (c container) checkDashboard() {
	link := output(c.t, c.exec("clawtrail", "open", "--print"))
	url, token, _ := strings.Cut(strings.TrimSpace(link), "/#token=")
	published := c.service.Ports[len(c.service.Ports)-1]
	// Docker forwards to the container's own address, where a listener on 127.0.0.1 would not answer.
	forward := fmt.Sprintf("%s:%s:127.0.0.2:%d", published.HostIP, published.Published, published.Target)
	if url != "http://"+published.HostIP+":"+published.Published {
		c.t.Fatalf("the link %s is not to the published port", link)
	}
	for path, want := range map[string]string{"/": "<title>", "/api/events": "command.executed"} {
		page := output(c.t, c.exec("curl", "--fail", "--silent", "--show-error", "--connect-to", forward, "--header", "Authorization: Bearer "+token, url+path))
		if !strings.Contains(page, want) {
			c.t.Errorf("%s lacks %s:\n%s", path, want, page)
		}
	}
}

func TestReleaseComposeRecipes(t *testing.T) {
	for recipe, holder := range recipes {
		t.Run(recipe, func(t *testing.T) {
			archive := released(t, newer, "clawtrail_%_linux_amd64.tar.gz")
			m := newMachine(t, modernOpenClaw, tool(t, "docker-compose"))
			m.overlay("/etc")
			must(t, os.WriteFile("/etc/passwd", []byte("root:x:0:0::/:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n"), 0o644))
			m.expect("root", 0, "", "/bin/sh", "-ec", `mkdir -p $0/clawtrail; cd $0; install -d -o 1000 -g 1000 state out workspace
				tar -xzf $1 -C clawtrail; cp clawtrail/examples/clawtrail.toml .`, project, archive)
			services := compose(t, project, project+"/clawtrail/examples/compose."+recipe+".yaml")

			up(m, services, holder, upgradeSteps)
			up(m, services, holder, "exec-nonzero") // new containers on the same volumes
		})
	}
}

// up starts the services in their order, plays steps, stops them, and checks what holder's recorder has of that.
func up(m machine, services map[string]composed, holder, steps string) {
	t, began, child := m.t, event.Now(), holder == "openclaw-gateway"
	installer := services["clawtrail-install"]
	said := output(t, newContainer(t, installer, installer.Entrypoint...).Cmd)
	if strings.Contains(said, "Installed the plugin") != strings.Contains(said, "enabled to true") {
		t.Errorf("a first installation should leave the plugin disabled, and a later one as it is:\n%s", said)
	}

	rigged := services["openclaw-gateway"]
	for _, dir := range []string{"/out", "/workspace"} {
		rigged.Volumes = append(rigged.Volumes, volume{Source: project + dir, Target: "/home/node" + dir})
	}
	gateway := newContainer(t, rigged, m.rig("/home/node", steps)...)
	recorder := gateway
	if service := services[holder]; !child {
		recorder = newContainer(t, service, service.Entrypoint...)
		must(t, recorder.Start())
		defer func() { must(t, cmp.Or(recorder.Process.Signal(syscall.SIGTERM), recorder.Wait())) }()
	}
	account := truth.Load(t, drive(t, gateway.Cmd, project, func(pause string) {
		if pause != "end" {
			return
		}
		if said := output(t, recorder.exec("clawtrail", "status")); !regexp.MustCompile(`gateway +ok +recording`).MatchString(said) {
			t.Errorf("status:\n%s", said)
		}
		output(t, gateway.exec("clawtrail", "status"))
		recorder.checkDashboard()
		if reached := gateway.exec("clawtrail", "events", "--home", "/var/lib/clawtrail").Run() == nil; reached != child {
			t.Errorf("the gateway reads the ledger: %t", reached)
		}
	}))
	// As docker compose run does.
	output(t, newContainer(t, services[holder], "clawtrail", "verify").Cmd)
	checkWhole(t, account, output(t, newContainer(t, services[holder], "clawtrail", "events", "--json", "--since", began.String()).Cmd))
}
