package redact

import (
	"encoding/json"
	"regexp"
)

// Pattern hides every match of re from now on.
func Pattern(re *regexp.Regexp) { Rules{re}.Begin() }

// JSON is [Rules.JSON] for the suites that run now.
func JSON(doc json.RawMessage) json.RawMessage { return Running().JSON(doc) }
