package testlog

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestRewardsBeyondTheLimits(t *testing.T) {
	for name, text := range map[string]string{"reward.json": `{"reward":1}`, "reward.txt": "1"} {
		text += strings.Repeat(" ", 1<<20-len(text))
		_, err := Rewards(map[string][]byte{name: []byte(text)})
		assert.NilError(t, err)
		_, err = Rewards(map[string][]byte{name: []byte(text + " ")})
		assert.ErrorContains(t, err, name+" is too large: the limit is 1 MiB")
	}
	_, err := Rewards(map[string][]byte{"reward.json": []byte(`{"a":` + strings.Repeat("[", 500_000))})
	assert.ErrorContains(t, err, "must map names to numbers")
}
