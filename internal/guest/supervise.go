package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	settleTime = 100 * time.Millisecond // for a finished command's "tee" to flush
	stopGrace  = time.Second            // from SIGTERM to SIGKILL
	killTime   = 20 * time.Second       // for killed processes to vanish
)

// supervise runs the command that arrives on descriptor 3, stops it when that
// descriptor closes, and reports on descriptor 4 once nothing of it is left.
// As a subreaper it inherits whatever the command orphans, daemons included.
func supervise() error {
	restore := expendable()
	harden()
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	order := os.NewFile(3, "order")
	wire := NewWire(order, os.NewFile(4, "result"))
	var req Request
	if err := wire.Receive(&req); err != nil {
		return err
	}
	pid, err := spawn(req)
	restore()
	if err != nil {
		return wire.Send(Reply{Err: err.Error()})
	}

	stop, exited, childless := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var code int
	go func() {
		_, _ = io.Copy(io.Discard, order)
		close(stop)
	}()
	go func() {
		defer close(childless)
		for {
			var status syscall.WaitStatus
			child, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				return
			}
			if child == pid && !closed(exited) {
				code = exitCode(status)
				close(exited)
			}
		}
	}()
	wait := func(d time.Duration) bool {
		select {
		case <-childless:
			return true
		case <-time.After(d):
			return false
		}
	}

	select {
	case <-exited:
		wait(settleTime)
	case <-stop:
	}
	if !closed(childless) || !hasSubreaper {
		// Without a subreaper, those that lose their parent now are lost to us.
		before := signalTree(pid, syscall.SIGTERM)
		wait(stopGrace)
		if !hasSubreaper {
			signalAll(before, syscall.SIGKILL)
		}
		for end := time.Now().Add(killTime); time.Now().Before(end); {
			if signalTree(pid, syscall.SIGKILL); wait(20 * time.Millisecond) {
				break
			}
		}
	}
	if !closed(exited) {
		return wire.Send(Reply{Code: 128 + int(syscall.SIGKILL)})
	}
	return wire.Send(Reply{Code: code})
}

func spawn(req Request) (int, error) {
	if len(req.Args) == 0 {
		return 0, errors.New("the command is empty")
	}
	if err := os.Chdir(req.Dir); err != nil {
		return 0, err
	}
	for _, v := range req.Env {
		if path, ok := strings.CutPrefix(v, "PATH="); ok {
			_ = os.Setenv("PATH", path)
		}
	}
	path, err := exec.LookPath(req.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, err
	}
	pid, err := syscall.ForkExec(path, req.Args, &syscall.ProcAttr{
		Env: req.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("starting %s: %w", path, err)
	}
	return pid, nil
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// signalTree signals our descendants, and returns them.
func signalTree(group int, sig syscall.Signal) []Process {
	list := descendants(nil)
	signalAll(list, sig)
	if !hasSubreaper || sig == syscall.SIGKILL && len(list) > 0 {
		_ = syscall.Kill(-group, sig)
	}
	return list
}

func signalAll(list []Process, sig syscall.Signal) {
	for _, p := range list {
		_ = syscall.Kill(p.PID, sig)
	}
}

// descendants lists the processes below this one, leaving out those in spare
// and all below them.
func descendants(spare map[int]bool) []Process {
	children := map[int][]Process{}
	for _, p := range processes() {
		if !spare[p.PID] {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	list := children[os.Getpid()]
	delete(children, os.Getpid())
	for i := 0; i < len(list); i++ {
		list = append(list, children[list[i].PID]...)
		delete(children, list[i].PID)
	}
	return list
}

// killDescendants kills and reaps what descendants lists.
func killDescendants(spare map[int]bool) {
	if !hasSubreaper {
		// Only the supervisors know their commands' groups. Let them finish.
		time.Sleep(stopGrace + settleTime)
	}
	for end := time.Now().Add(killTime); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		list := descendants(spare)
		if len(list) == 0 {
			return
		}
		signalAll(list, syscall.SIGKILL)
		for _, p := range list {
			_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil)
		}
	}
}
