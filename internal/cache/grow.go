package cache

import (
	"os"
	"strconv"
)

// Remeasure records the size of an entry to which files have been added since
// it was filled. Each must appear whole, by a rename.
func Remeasure(dir string) {
	// A stale size only delays eviction.
	_ = os.WriteFile(dir+sizeSuffix, []byte(strconv.FormatInt(diskSize(dir), 10)), 0o644)
}
