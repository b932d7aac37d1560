package trace

import "strings"

// fullName returns the name of c with the prefix of its MCP server, if it has one.
func (c Call) fullName(sep string) string {
	if c.Server == "" {
		return c.Name
	}
	return "mcp" + sep + wireName(c.Server) + sep + c.Name
}

// ResolveServers corrects the Server and Name of MCP calls, given the names of
// the servers that were configured. Gemini writes mcp_go_ide_search, which Parse
// takes for server "go" and tool "ide_search"; ResolveServers("go_ide") settles
// it. The longest name that fits wins, and a call that none fits is left alone.
func (t *Trace) ResolveServers(names ...string) {
	sep := formatOf(t.Agent).separator
	for i := range t.Calls {
		c := &t.Calls[i]
		switch {
		case c.Kind == Unknown: // each agent joins the two in a way of its own
			if full := strings.TrimPrefix(strings.TrimPrefix(c.Name, "mcp__"), "mcp_"); !c.resolve(full, "__", names) {
				c.resolve(full, "_", names)
			}
		case c.Server != "" && sep != "":
			c.resolve(c.Server+sep+c.Name, sep, names)
		}
	}
}

func (c *Call) resolve(full, sep string, servers []string) bool {
	joined, best := []rune(full), 0
	for _, name := range servers {
		prefix := wireName(name) + sep
		if n := len(prefix); n > best && n < len(joined) && wireName(string(joined[:n])) == prefix {
			best, c.Kind, c.Server, c.Name = n, MCP, name, string(joined[n:])
		}
	}
	return best > 0
}

// wireName replaces what a provider does not allow in a tool's name.
func wireName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}
