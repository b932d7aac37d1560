package testlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/agenteval/agenteval/internal/bounded"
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
		var named map[string]*float64
		if err := json.Unmarshal(trimText(data), &named); err != nil || len(named) == 0 {
			return nil, fmt.Errorf("reward.json must map names to numbers, but holds %.80q", data)
		}
		rewards := map[string]float64{}
		for name, v := range named {
			if v == nil {
				return nil, fmt.Errorf("reward.json must map names to numbers, but holds %.80q", data)
			}
			rewards[name] = *v
		}
		return rewards, nil
	}
	data, ok := files["reward.txt"]
	if !ok {
		return nil, errors.New("the verifier wrote neither /logs/verifier/reward.json nor reward.txt")
	}
	v, err := strconv.ParseFloat(string(trimText(data)), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return nil, fmt.Errorf("reward.txt must hold one finite number, but holds %.80q", data)
	}
	return map[string]float64{"reward": v}, nil
}

func trimText(data []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
}

// Deciding returns the reward that decides a trial: the one named "reward", or
// else the lowest.
func Deciding(rewards map[string]float64) float64 {
	if v, ok := rewards["reward"]; ok {
		return v
	}
	lowest := math.Inf(1)
	for _, v := range rewards {
		lowest = min(lowest, v)
	}
	return lowest
}
