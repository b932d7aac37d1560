//go:build unix

package testenv

import "syscall"

func cpuSeconds() float64 {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it cannot fail for this process
	return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e9
}
