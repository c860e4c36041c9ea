//go:build linux

package site

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Cost is what some work took.
type Cost struct {
	Wall, CPU time.Duration
	Peak      int64 // resident bytes
}

// Median returns the middle one, by wall time, of at least so many runs. What is quick runs up to nine times.
func Median(least int, run func() Cost) Cost {
	var costs []Cost
	for start := time.Now(); len(costs) < least || len(costs) < 9 && time.Since(start) < time.Second; {
		costs = append(costs, run())
	}
	slices.SortFunc(costs, func(a, b Cost) int { return cmp.Compare(a.Wall, b.Wall) })
	return costs[len(costs)/2]
}

// Run measures a whole process, which must end with one of these statuses or with zero.
func Run(cmd *exec.Cmd, statuses ...int) Cost {
	// GNU time tells the peak, since Linux would count this program's toward that of its child.
	report, peak, err := os.Pipe()
	Check(err)
	defer report.Close()
	cmd.Path, cmd.ExtraFiles = "/usr/bin/time", []*os.File{peak}
	cmd.Args = append([]string{"time", "--quiet", "--format=%M", "--output=/dev/fd/3"}, cmd.Args...)
	start := time.Now()
	err = cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if peak.Close(); state == nil || !slices.Contains(statuses, state.ExitCode()) {
		checkExit(cmd, err)
	}
	var kibibytes int64
	Must(fmt.Fscan(report, &kibibytes))
	return Cost{wall, state.UserTime() + state.SystemTime(), kibibytes << 10}
}

// Process is the id of one that is running.
type Process int

func (p Process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

// CPU returns the processor time that p has used.
func (p Process) CPU() time.Duration {
	var used unix.Timespec
	Check(unix.ClockGettime(^int32(p)<<3|2, &used)) // the id that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

// Memory returns a figure of p's status, such as VmRSS, in bytes.
func (p Process) Memory(name string) (size int64) {
	_, rest, _ := strings.Cut(string(Must(os.ReadFile(p.path("status")))), name+":")
	Must(fmt.Sscan(rest, &size))
	return size << 10
}

// Descriptors counts the files and sockets that p has open.
func (p Process) Descriptors() int { return len(Must(os.ReadDir(p.path("fd")))) }

// During returns what p takes while work runs.
func (p Process) During(work func()) Cost {
	Check(os.WriteFile(p.path("clear_refs"), []byte("5"), 0)) // resets the peak
	start, used := time.Now(), p.CPU()
	work()
	return Cost{time.Since(start), p.CPU() - used, p.Memory("VmHWM")}
}

// Since returns all that p has taken, if it was started then.
func (p Process) Since(start time.Time) Cost {
	return Cost{time.Since(start), p.CPU(), p.Memory("VmHWM")}
}
