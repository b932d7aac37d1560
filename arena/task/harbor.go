package task

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/dockerfile"
)

// harborSettings holds the part of task.toml that is supported. Any other key
// that asks for something is refused by name.
type harborSettings struct {
	SchemaVersion any `toml:"schema_version"`
	Version       any
	Source        string
	Metadata      map[string]any
	Task          struct {
		Name, Description string
		Version, Authors  any
		Keywords          []string
	}
	Agent    harborPhase
	Verifier struct {
		harborPhase
		Env  map[string]string
		Mode string `toml:"environment_mode"`
	}
	Environment struct {
		Image         string  `toml:"docker_image"`
		BuildTimeout  float64 `toml:"build_timeout_sec"`
		OS, Workdir   string
		CPUs          float64
		MemoryMB      int `toml:"memory_mb"`
		Memory        string
		StorageMB     int `toml:"storage_mb"` // a size to provide, which a local engine need not be told
		Storage       string
		Env           map[string]string
		Network       string `toml:"network_mode"`
		AllowInternet *bool  `toml:"allow_internet"`
	}
}

type harborPhase struct {
	Timeout float64 `toml:"timeout_sec"`
	User    any     // a name or a number
	Network string  `toml:"network_mode"`
}

// A harborTask is a task being read, with all that stands in the way of running it.
type harborTask struct {
	Task
	faults
	dir string
}

func (h *harborTask) refuse(feature string) {
	h.fault("the Harbor feature %s is not supported", feature)
}

// loadHarbor reads the task whose task.toml is at path, at or below root.
func loadHarbor(path, root string) (Task, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Task{}, err
	}
	h := &harborTask{Task: Task{ID: filepath.Base(dir), Source: "Harbor"}, dir: dir}
	if err := checkLinks(dir, dir, root); err != nil {
		return h.Task, err
	}
	text, err := readText(path, bounded.Settings)
	if errors.Is(err, os.ErrNotExist) {
		return h.Task, errors.New("task.toml is missing")
	} else if err != nil {
		return h.Task, err
	}
	if err := bounded.TOML([]byte(text)); err != nil {
		return h.Task, err
	}
	var settings harborSettings
	var raw map[string]any
	meta, err := toml.Decode(text, &settings)
	if err == nil {
		_, err = toml.Decode(text, &raw)
	}
	if err != nil {
		return h.Task, err
	}
	h.refuseUnknown(meta.Undecoded(), raw)
	h.readSettings(&settings)
	h.readFiles()

	err = h.oneLine()
	if err != nil && !exists(dir, "instruction.md") && !exists(dir, "tests") && !exists(dir, "environment") {
		// Settings on their own can be read, though never run.
		h.Unusable, err = bounded.Clip(err).Error(), nil
	}
	return h.Task, err
}

// harborFeatures says what some keys are for, where their names do not.
var harborFeatures = map[string]string{
	"steps":                " (a multi-step task)",
	"verifier.environment": " (a separate verifier environment)",
}

func (h *harborTask) refuseUnknown(keys []toml.Key, raw map[string]any) {
	settled := map[string]bool{"metadata": true, "task.authors": true} // these are free-form
keys:
	for _, key := range keys {
		for i := range key {
			if settled[key[:i+1].String()] {
				continue keys
			}
		}
		name := key.String()
		var value any = raw
		for _, part := range key {
			table, _ := value.(map[string]any)
			value = table[part]
		}
		// Harbor writes out defaults such as gpus = 0 and mcp_servers = [], which ask for nothing.
		if slices.Contains([]string{"0", "[]", "map[]", ""}, fmt.Sprint(value)) && name != "verifier.environment" {
			continue
		}
		settled[name] = true
		h.refuse(name + harborFeatures[name])
	}
}

func (h *harborTask) readSettings(s *harborSettings) {
	env := &s.Environment
	h.ID = cmp.Or(s.Task.Name, h.ID)
	h.Tags = harborTags(s)
	h.TimeLimit = seconds(s.Agent.Timeout)
	h.Environment = Environment{
		Image: env.Image, BuildTimeout: seconds(cmp.Or(env.BuildTimeout, 600)),
		Workdir: env.Workdir, InImage: true, Root: true, Network: h.network(s),
		Vars: h.expand("environment.env", env.Env),
		CPUs: env.CPUs, MemoryMB: cmp.Or(env.MemoryMB, h.megabytes(env.Memory)),
	}
	h.Grader = Grader{
		Format: Reward, Tests: filepath.Join(h.dir, "tests"),
		Vars: h.expand("verifier.env", s.Verifier.Env), Timeout: seconds(cmp.Or(s.Verifier.Timeout, 600)),
	}
	if min(s.Agent.Timeout, s.Verifier.Timeout, env.BuildTimeout, env.CPUs, float64(env.MemoryMB)) < 0 {
		h.fault("a time-out, cpus or memory_mb is negative")
	}
	if version := fmt.Sprint(cmp.Or(s.SchemaVersion, s.Version, "1")); !strings.HasPrefix(version+".", "1.") {
		h.refuse("schema_version = " + version)
	}
	if env.OS != "" && !strings.EqualFold(env.OS, "linux") {
		h.refuse("environment.os = " + env.OS)
	}
	if mode := s.Verifier.Mode; mode != "" && mode != "shared" {
		h.refuse("verifier.environment_mode = " + mode)
	}
	for i, user := range []any{s.Agent.User, s.Verifier.User} {
		if user != nil && !dockerfile.IsRoot(fmt.Sprint(user)) {
			h.refuse(fmt.Sprintf("%s.user = %v (a user other than root)", []string{"agent", "verifier"}[i], user))
		}
	}
}

func harborTags(s *harborSettings) []string {
	tags := s.Task.Keywords
	seen := map[string]bool{"": true}
	for _, tag := range tags {
		seen[tag] = true
	}
	listed, _ := s.Metadata["tags"].([]any)
	for _, value := range append(listed, s.Metadata["category"], s.Metadata["difficulty"]) {
		if tag, _ := value.(string); !seen[tag] {
			tags, seen[tag] = append(tags, tag), true
		}
	}
	return tags
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// network reports whether the sandbox, which the agent and the verifier share, has the network.
func (h *harborTask) network(s *harborSettings) bool {
	const public, none = "public", "no-network"
	base := cmp.Or(s.Environment.Network, public)
	if allow := s.Environment.AllowInternet; s.Environment.Network == "" && allow != nil && !*allow {
		base = none
	}
	agent, verifier := cmp.Or(s.Agent.Network, base), cmp.Or(s.Verifier.Network, base)
	if agent != verifier {
		h.refuse(fmt.Sprintf("network_mode = %s for the agent but %s for the verifier", agent, verifier))
	} else if agent != public && agent != none {
		h.refuse("network_mode = " + agent)
	}
	return agent == public
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([KMG])I?B?$`)

func (h *harborTask) megabytes(size string) int {
	if size == "" {
		return 0
	}
	m := sizePattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(size)))
	if m == nil {
		h.fault("environment.memory = %q is not a size such as 2G or 512M", size)
		return 0
	}
	n, _ := strconv.ParseFloat(m[1], 64) // the pattern admits only numbers
	return int(n * map[string]float64{"K": 1.0 / 1024, "M": 1, "G": 1024}[m[2]])
}

// canary matches the comments with which benchmarks mark their text for those
// who filter training data. They are no part of the prompt.
var canary = regexp.MustCompile(`(?i)\A(?:\s*(?:<!--[^\n]*canary[^\n]*-->|#[^\n]*canary GUID[^\n]*)\n)+\s*`)

func (h *harborTask) readFiles() {
	instruction, err := readText(filepath.Join(h.dir, "instruction.md"), bounded.Document)
	switch h.Problem = canary.ReplaceAllString(instruction, ""); {
	case errors.Is(err, os.ErrNotExist):
		h.fault("instruction.md is missing")
	case err != nil:
		h.fault("%v", err)
	case strings.TrimSpace(h.Problem) == "":
		h.fault("instruction.md is empty")
	}
	if !exists(h.dir, "tests", "test.sh") {
		h.fault("tests/test.sh is missing")
	}
	if exists(h.dir, "solution", "solve.sh") {
		h.Solution = filepath.Join(h.dir, "solution")
	}
	for _, name := range []string{"docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml"} {
		if exists(h.dir, "environment", name) {
			h.refuse("environment/" + name + " (several containers)")
			return
		}
	}
	if h.Environment.Image == "" {
		h.readDockerfile(filepath.Join(h.dir, "environment", "Dockerfile"))
	}
}

func (h *harborTask) readDockerfile(path string) {
	data, err := bounded.Document.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		h.fault("environment/Dockerfile is missing, and no docker_image is named")
		return
	} else if err != nil {
		h.fault("%v", err)
		return
	}
	h.Environment.Dockerfile = path
	if user := dockerfile.User(string(data)); user != "" && !dockerfile.IsRoot(user) {
		h.refuse("USER " + user + " in the Dockerfile (a user other than root)")
	}
	if _, err := dockerfile.Classic(string(data)); err != nil {
		h.fault("%v", err)
	}
}
