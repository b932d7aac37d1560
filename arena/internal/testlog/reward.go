package testlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
)

// Reward is a Harbor verifier, which writes a reward file.
const Reward Format = "reward"

func init() { register(Runner{Format: Reward, Verifier: true}) }

// Rewards reads what a Harbor verifier wrote, by file name. reward.json wins
// over reward.txt.
func Rewards(files map[string][]byte) (map[string]float64, error) {
	if data, ok := files["reward.json"]; ok {
		if err := bounded.Settings.Check(int64(len(data))); err != nil {
			return nil, fmt.Errorf("reward.json is %w", err)
		}
		var named map[string]any
		err := json.Unmarshal(trimText(data), &named)
		rewards := map[string]float64{}
		for name, value := range named {
			switch v := value.(type) {
			case float64:
				rewards[name] = v
			case bool:
				rewards[name] = map[bool]float64{true: 1}[v]
			}
		}
		if err != nil || len(rewards) == 0 || len(rewards) < len(named) {
			return nil, fmt.Errorf("reward.json must map names to numbers, but holds %.80q", redact.Bytes(data))
		}
		return rewards, nil
	}
	data, ok := files["reward.txt"]
	if !ok {
		return nil, errors.New("the verifier wrote neither /logs/verifier/reward.json nor reward.txt")
	}
	if err := bounded.Settings.Check(int64(len(data))); err != nil {
		return nil, fmt.Errorf("reward.txt is %w", err)
	}
	v, err := strconv.ParseFloat(string(trimText(data)), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return nil, fmt.Errorf("reward.txt must hold one finite number, but holds %.80q", redact.Bytes(data))
	}
	return map[string]float64{"reward": v}, nil
}

func trimText(data []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
}

// Deciding returns the reward that decides a trial: the one named key or, with
// no key, the one named "reward" or the only one. Among several, nothing says
// which is a success and which a count of errors.
func Deciding(rewards map[string]float64, key string) (float64, error) {
	names := slices.Sorted(maps.Keys(rewards))
	if len(names) == 1 && (key == "" || names[0] == "reward") { // reward.txt has no names
		key = names[0]
	}
	key = cmp.Or(key, "reward")
	if v, ok := rewards[key]; ok {
		return v, nil
	}
	return 0, fmt.Errorf("the verifier gave no reward named %q, but %.40q: set Grader.RewardKey to the one that decides", key, redact.Strings(names[:min(len(names), 20)]))
}
