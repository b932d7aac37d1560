package guest

import (
	"errors"
	"os"
	"strconv"
	"strings"
)

// expendable has the kernel, when memory runs out, kill what this process starts
// before it kills the guest: among many small processes the guest would be the
// largest. Call it before harden, which closes /proc to us, and call restore
// once the command has inherited the setting.
func expendable() (restore func()) {
	const file = "/proc/self/oom_score_adj"
	own, _ := os.ReadFile(file)
	f, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	_, _ = f.WriteString("1000")
	return func() {
		_, _ = f.Write(own)
		_ = f.Close()
	}
}

// memoryEvents counts how often the container reached its limit, and how many
// of its processes were killed for want of memory.
type memoryEvents struct{ atLimit, kills int }

func (s *server) memoryEvents() memoryEvents {
	if s.info.Root != "" { // a process sandbox shares its control group with others
		return memoryEvents{}
	}
	const v2, v1 = "/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory."
	return memoryEvents{
		atLimit: counter(v2, "oom ") + counter(v1+"failcnt", "") + counter(v1+"memsw.failcnt", "") + peakAtLimit(v1),
		kills:   counter(v2, "oom_kill ") + counter(v1+"oom_control", "oom_kill "),
	}
}

// peakAtLimit stands in for failcnt, which some kernels leave at 0.
func peakAtLimit(prefix string) int {
	if limit := counter(prefix+"limit_in_bytes", ""); limit > 0 && counter(prefix+"max_usage_in_bytes", "") >= limit-limit/100 {
		return 1
	}
	return 0
}

// counter returns the number after key in a control group's file, or 0.
func counter(file, key string) int {
	data, _ := os.ReadFile(file)
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			n, _ := strconv.Atoi(strings.TrimSpace(value))
			return n
		}
	}
	return 0
}

// outOfMemory reports whether the limit has killed a process since before. A
// kill below the limit is the machine's fault, and so an error.
func (s *server) outOfMemory(before memoryEvents) (bool, error) {
	now := s.memoryEvents()
	if now.kills > before.kills && now.atLimit == 0 {
		return false, errors.New("the machine ran out of memory and killed a process, though the sandbox was within its limit: run fewer at once")
	}
	return now.kills > before.kills, nil
}
