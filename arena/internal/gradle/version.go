package gradle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/agenteval/agenteval/arena/internal/maven"
)

// A version is a release of Gradle: major, minor and patch.
type version [3]int

var versionInName = regexp.MustCompile(`gradle-(?:launcher-)?(\d+\.\d+(?:\.\d+)?)`)

// versionIn reads the name of a distribution or of its launcher. It gives zero for other text.
func versionIn(name string) (v version) {
	if m := versionInName.FindStringSubmatch(name); m != nil {
		_, _ = fmt.Sscanf(m[1], "%d.%d.%d", &v[0], &v[1], &v[2])
	}
	return v
}

func (v version) String() string {
	if v[2] == 0 && v[0] < 9 {
		return fmt.Sprintf("%d.%d", v[0], v[1])
	}
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
}

func (v version) compare(w version) int { return slices.Compare(v[:], w[:]) }

// firstOnJDK lists the first release that runs on each JDK, from 9 on.
var firstOnJDK = []version{
	{4, 3}, {4, 7}, {5, 0}, {5, 4}, {6, 0}, {6, 3}, {6, 7}, {7, 0}, {7, 3}, {7, 5}, {7, 6}, {8, 3}, {8, 5}, {8, 8}, {8, 10}, {8, 14}, {9, 1}, {9, 4},
}

// java returns the JDKs that v runs on.
func (v version) java() maven.Java {
	j := maven.Java{}
	if v[0] >= 9 {
		j.Min = 17
	}
	if next := slices.IndexFunc(firstOnJDK, func(first version) bool { return v.compare(first) < 0 }); next >= 0 && v != (version{}) {
		j.Max = 8 + next
	}
	return j
}

// standsIn reports whether v can be expected to run any build that want does.
func (v version) standsIn(want version) bool { return v[0] == want[0] && v.compare(want) >= 0 }

// nearer orders releases by how likely they are to run a build that was written
// for want: later ones of its major version, earlier ones, and then the others.
func nearer(want, a, b version) int {
	rank := func(v version) int {
		if v.compare(want) >= 0 {
			return 2 * (v[0] - want[0])
		}
		return 2*(want[0]-v[0]) + 1
	}
	if a.compare(want) >= 0 {
		return cmp.Or(rank(a)-rank(b), a.compare(b))
	}
	return cmp.Or(rank(a)-rank(b), b.compare(a))
}
