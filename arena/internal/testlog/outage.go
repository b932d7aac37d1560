package testlog

import (
	"regexp"
	"slices"
	"strings"
)

// busy matches the HTTP statuses of a server that is down or overloaded.
const busy = `(?:408|429|5\d\d)\b`

// outages matches what tools print when a server does not answer. That a server
// lacks a package is no outage.
var outages = regexp.MustCompile(strings.Join([]string{
	`Could not transfer (?:artifact|metadata)`,                                           // Maven
	`Could not (?:GET|HEAD) '|UnknownHostException|HTTP response code: ` + busy,          // Gradle and the wrappers
	`Retry\(total=0|HTTP error ` + busy + `|too many ` + busy + `|CondaHTTPError`,        // pip and conda
	`[Ff]ailed to (?:fetch|download)|spurious network error`,                             // apt, uv and Cargo
	`code E(?:CONN\w+|NOTFOUND|TIMEDOUT|AI_AGAIN|` + busy + `)|ERR_PNPM_META_FETCH`,      // npm and pnpm
	`ERR_PNPM_FETCH_` + busy + `|trouble with your network connection`,                   // pnpm and Yarn
	`: ` + busy + ` (?:Too Many|Internal Server|Bad Gateway|Service Unavail|Gateway)`,    // Go
	`": dial tcp|TLS handshake timeout`,                                                  // Go
	`Could not (?:fetch specs|reach host)|curl error \d+`,                                // Bundler and Composer
	`curl: \((?:6|7|18|28|35|52|56)\)|returned error: ` + busy + `|Failed to connect to`, // curl and git
	`Could not resolve host|Temporary failure (?:in name resolution|resolving)`,
}, "|"))

// Outages returns the different signs in a log that a download failed.
func Outages(log []byte) []string {
	signs := outages.FindAllString(string(log), -1)
	slices.Sort(signs)
	return slices.Compact(signs)
}
