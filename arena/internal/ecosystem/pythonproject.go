package ecosystem

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/arena/internal/registry"
)

// A pythonProject is what a checkout's files say that its tests need. None of its code is run to learn that.
type pythonProject struct {
	python       string          // the versions that it accepts
	requirements []string        // as pip reads them
	essential    []string        // those of them without which no test could run
	locked       []string        // constraints, from uv.lock or poetry.lock
	build        []string        // what its build backends need
	packages     []string        // the folders to install
	used         []string        // by its tests, though no list for tests may name them
	imported     map[string]bool // by its tests, spelt as packages are
}

var (
	requirement = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*($|[<>=!~;(@])`)
	notInName   = regexp.MustCompile(`[-_.]+`)
	testGroup   = regexp.MustCompile(`(?i)(^|[^a-z])(tests?|testing|pytest)($|[^a-z])`)
	devGroup    = regexp.MustCompile(`(?i)(^|[^a-z])(dev|develop|development|ci)($|[^a-z])`)
	// notForTests matches tools that development lists hold, and that are large.
	notForTests = regexp.MustCompile(`^(ruff|black|isort|flake8.*|pylint|mypy|(based)?pyright|ty|types-.*|pre-commit.*|prek|sphinx.*|furo|mkdocs.*|tox.*|nox|twine|uv|poetry|jupyter.*|codecov|coveralls)$`)
	// requirementsFile gives the group in a name such as requirements-test.txt or requirements/dev.txt.
	requirementsFile = regexp.MustCompile(`^(?:(tests?)/requirements|requirements[/_.-]?([\w-]*)|([\w-]+)[_-]requirements)\.txt$`)
	setupList        = regexp.MustCompile(`(?is)(install_requires|tests_require|["'](?:tests?|testing)["'])\s*[=:]\s*\[((?:[^\[\]]|\[[^\]]*\])*)\]`)
	quoted           = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`)
	testImport       = regexp.MustCompile(`(?m)(?:^[ \t]*(?:import|from) +|importorskip\(["'])(\w+)`)
	lineExtras       = regexp.MustCompile(`(^|\s)(#.*|--hash[= ]\S+)`)
)

// packageName returns the name in a requirement, in its usual form, or "" if it is none.
func packageName(line string) string {
	if m := requirement.FindStringSubmatch(line); m != nil {
		return notInName.ReplaceAllString(strings.ToLower(m[1]), "-")
	}
	return ""
}

func readTOML(text []byte) gjson.Result {
	var document map[string]any
	_ = toml.Unmarshal(text, &document) // the build says what is wrong with it
	data, _ := json.Marshal(document)
	return gjson.ParseBytes(data)
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}

// readPythonProject is told the text of some tests.
func readPythonProject(tree Tree, tests map[string]string) (p pythonProject) {
	p.imported = map[string]bool{}
	for _, source := range tests {
		for _, m := range testImport.FindAllStringSubmatch(source, -1) {
			p.imported[packageName(m[1])] = true
		}
	}
	dirs, own, versions := []string{"."}, map[string]bool{}, map[string][]gjson.Result{}
	lock := tree.Read("uv.lock")
	if lock == nil {
		lock = tree.Read("poetry.lock")
	}
	for _, pkg := range readTOML(lock).Get("package").Array() {
		name := packageName(pkg.Get("name").Str)
		dir := cmp.Or(pkg.Get("source.editable").Str, pkg.Get("source.virtual").Str, pkg.Get("source.directory").Str)
		if pkg.Get("source.type").Str == "directory" {
			dir = pkg.Get("source.url").Str
		}
		if dir == "" {
			versions[name] = append(versions[name], pkg)
		} else if own[name] = true; dir != "." {
			dirs = append(dirs, dir)
		}
	}
	for name, all := range versions {
		for _, pkg := range all {
			pin := name + "==" + pkg.Get("version").Str
			// Of several versions, each is for some Pythons or platforms.
			markers := cmp.Or(strings.Join(texts(pkg.Get("resolution-markers")), ") or ("), pkg.Get("markers").Str, pkg.Get("markers.@values.0").Str)
			if len(all) == 1 {
				p.locked = append(p.locked, pin)
			} else if markers != "" {
				p.locked = append(p.locked, pin+" ; ("+markers+")")
			}
		}
	}
	for _, dir := range dirs {
		own[p.readFolder(tree, dir, lock != nil)] = true
	}
	p.essential = append(p.essential, "pytest")
	p.requirements = append(p.requirements, p.essential...)
	slices.Sort(p.used)
	p.requirements = withOthers(p.requirements, p.used)
	for _, list := range []*[]string{&p.requirements, &p.essential, &p.locked, &p.build} {
		*list = slices.DeleteFunc(*list, func(line string) bool { return packageName(line) == "" || own[packageName(line)] })
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return p
}

// withOthers adds to requirements those of more that are for other packages.
func withOthers(requirements, more []string) []string {
	return append(requirements, slices.DeleteFunc(slices.Clone(more), func(line string) bool {
		return slices.ContainsFunc(requirements, func(other string) bool { return packageName(other) == packageName(line) })
	})...)
}

// readFolder adds the package in dir, and returns its name.
func (p *pythonProject) readFolder(tree Tree, dir string, locked bool) string {
	read := func(name string) []byte { return tree.Read(path.Join(dir, name)) }
	doc, cfg, setup := readTOML(read("pyproject.toml")), registry.ReadINI(read("setup.cfg")), read("setup.py")
	name := packageName(cmp.Or(doc.Get("project.name").Str, doc.Get("tool.poetry.name").Str, cfg["metadata.name"]))
	p.python = cmp.Or(p.python, doc.Get("project.requires-python").Str, doc.Get("tool.poetry.dependencies.python").Str, cfg["options.python_requires"])
	if (name != "" || setup != nil) && doc.Get("tool.poetry.package-mode").Raw != "false" && doc.Get("tool.uv.package").Raw != "false" {
		p.packages = append(p.packages, dir)
		build := texts(doc.Get("build-system.requires"))
		if backend := doc.Get("build-system.build-backend").Str; backend == "" || strings.HasPrefix(backend, "setuptools") {
			build = append(build, "setuptools", "wheel")
		} else if strings.HasPrefix(backend, "hatchling") || strings.HasPrefix(backend, "pdm") {
			build = append(build, "editables")
		}
		p.build = append(p.build, build...)
	}

	// The group "" is what the package itself needs.
	groups := map[string][]string{
		"":    slices.Concat(texts(doc.Get("project.dependencies")), poetryRequirements(doc.Get("tool.poetry.dependencies"), locked), strings.Split(cfg["options.install_requires"], "\n")),
		"dev": slices.Concat(texts(doc.Get("tool.uv.dev-dependencies")), poetryRequirements(doc.Get("tool.poetry.dev-dependencies"), locked)),
	}
	for _, table := range []string{"project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"} {
		for group, list := range doc.Get(table).Map() {
			for _, item := range list.Array() {
				groups[group] = append(groups[group], cmp.Or(item.Str, name+"["+item.Get("include-group").Str+"]"))
			}
		}
	}
	for group, table := range doc.Get("tool.poetry.group").Map() {
		groups[group] = append(groups[group], poetryRequirements(table.Get("dependencies"), locked)...)
	}
	for group, table := range doc.Get("tool.hatch.envs").Map() {
		group = strings.Replace(group, "default", "dev", 1)
		groups[group] = slices.Concat(groups[group], texts(table.Get("dependencies")), texts(table.Get("extra-dependencies")))
	}
	for key, value := range cfg {
		if group, ok := strings.CutPrefix(key, "options.extras_require."); ok {
			groups[group] = append(groups[group], strings.Split(value, "\n")...)
		}
	}
	for _, list := range setupList.FindAllSubmatch(setup, -1) {
		group := strings.TrimPrefix(strings.ToLower(string(list[1])), "install_requires")
		for _, m := range quoted.FindAllSubmatch(lineExtras.ReplaceAll(list[2], nil), -1) {
			groups[group] = append(groups[group], string(m[1])+string(m[2]))
		}
	}
	for _, file := range tree.Names {
		if m := requirementsFile.FindStringSubmatch(file); m != nil && dir == "." && !locked {
			group := m[1] + m[2] + m[3]
			if group == "base" || group == "main" {
				group = ""
			}
			groups[group] = append(groups[group], readRequirements(tree, file, name, 0)...)
		}
	}
	wanted := slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(group string) bool { return !testGroup.MatchString(group) })
	if len(wanted) == 0 {
		wanted = slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(group string) bool { return !devGroup.MatchString(group) })
		groups["tox"] = strings.Split(registry.ReadINI(read("tox.ini"))["testenv.deps"], "\n")
		wanted = append(wanted, "tox")
	}
	// A list may name others, as extras of the package itself.
	for wanted = append(wanted, ""); len(wanted) > 0; wanted = wanted[1:] {
		for _, line := range groups[wanted[0]] {
			line = strings.TrimSpace(lineExtras.ReplaceAllString(line, ""))
			if head, extras, ok := strings.Cut(line, "["); ok && packageName(head) == name {
				wanted = append(wanted, strings.FieldsFunc(extras, func(r rune) bool { return strings.ContainsRune(", ]", r) })...)
			} else if wanted[0] == "" {
				p.essential = append(p.essential, line)
			} else if !notForTests.MatchString(packageName(line)) {
				p.requirements = append(p.requirements, line)
			}
		}
		delete(groups, wanted[0])
	}
	p.used = append(p.used, p.usedByTests(groups, read)...)
	return name
}

var (
	// distribution matches what a package's name has around that of its module.
	distribution = regexp.MustCompile(`^(python-|py)|(-python|-binary)$`)
	pytestConfig = regexp.MustCompile(`(?s)\[(?:tool[.:])?pytest(?:\.ini_options)?\].*?(?:\n\[|$)`)
	// pluginOf gives the plugin without which pytest refuses, or passes over, a setting.
	pluginOf = map[string]*regexp.Regexp{
		"pytest-cov": regexp.MustCompile(`--(no-)?cov\b`), "pytest-xdist": regexp.MustCompile(`["'\s](-n ?(\d|auto|logical)|--numprocesses|--dist\b)`),
		"pytest-asyncio": regexp.MustCompile(`asyncio[_-]mode`), "pytest-timeout": regexp.MustCompile(`--timeout\b|\ntimeout\s*=`),
	}
)

// usedByTests returns what the tests import of any group, and the plugins that pytest's settings call for.
func (p *pythonProject) usedByTests(groups map[string][]string, read func(name string) []byte) (lines []string) {
	for _, group := range groups {
		for _, line := range group {
			line = strings.TrimSpace(lineExtras.ReplaceAllString(line, ""))
			if name := packageName(line); !notForTests.MatchString(name) && (p.imported[name] || p.imported[distribution.ReplaceAllString(name, "")]) {
				lines = append(lines, line)
			}
		}
	}
	for _, file := range []string{"pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"} {
		settings := lineExtras.ReplaceAll(pytestConfig.Find(read(file)), nil)
		for plugin, use := range pluginOf {
			if use.Match(settings) {
				lines = append(lines, plugin)
			}
		}
	}
	return lines
}

var (
	includeLine = regexp.MustCompile(`^(?:-r|--requirement)[= ]*(\S+)`)
	selfLine    = regexp.MustCompile(`^(?:-e\s*)?\.\[`)
)

func readRequirements(tree Tree, file, own string, depth int) (lines []string) {
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\uFEFF", "").Replace(string(tree.Read(file)))) {
		if m := includeLine.FindStringSubmatch(line); m == nil {
			lines = append(lines, selfLine.ReplaceAllString(line, own+"["))
		} else if depth < 8 {
			lines = append(lines, readRequirements(tree, path.Join(path.Dir(file), m[1]), own, depth+1)...)
		}
	}
	return lines
}

// poetryRequirements translates a table of Poetry's. With a lock file, the names are enough.
func poetryRequirements(table gjson.Result, locked bool) (lines []string) {
	for name, entry := range table.Map() {
		if name == "python" || entry.Get("path").Exists() || entry.Get("optional").Bool() && !locked {
			continue
		}
		if extras := texts(entry.Get("extras")); extras != nil {
			name += "[" + strings.Join(extras, ",") + "]"
		}
		if !locked {
			name += poetryRange(cmp.Or(entry.Str, entry.Get("version").Str))
		}
		if markers := entry.Get("markers").Str; markers != "" {
			name += " ; " + markers
		} else if m := versionBound.FindStringSubmatch(poetryRange(entry.Get("python").Str)); m != nil {
			name += fmt.Sprintf(` ; python_version %s "3.%s"`, m[1], m[2])
		}
		lines = append(lines, name)
	}
	return lines
}

func poetryRange(text string) string {
	version := strings.TrimLeft(text, "^~ ")
	parts := strings.Split(version, ".")
	switch {
	case text == "" || text == "*" || strings.Contains(text, "|"):
		return ""
	case text[0] == '^' && parts[0] != "0":
		return ">=" + version + ",==" + parts[0] + ".*"
	case text[0] == '^' || text[0] == '~' && !strings.HasPrefix(version, "="):
		return ">=" + version + ",==" + strings.Join(parts[:min(2, len(parts))], ".") + ".*"
	case text[0] >= '0' && text[0] <= '9':
		return "==" + text
	}
	return text
}
