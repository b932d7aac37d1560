package fieldcheck

import (
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"

	"github.com/agenteval/agenteval/replay/artifact/filestore"
)

//go:embed panel
var panelFiles embed.FS

var panelPage = template.Must(template.ParseFS(panelFiles, "panel/*"))

// A meaning puts a status in plain words.
type meaning struct{ Title, Text string }

var statusMeanings = map[Status]meaning{
	Match:         {"All the fields are there", "Each name is a top-level key of the file, and none is null."},
	MissingFields: {"Some fields are missing", "These names are not top-level keys of the file, or their value is null."},
	InvalidJSON:   {"The file is not one JSON object", "It is some other text, repeats a key, has a very long key or is nested too deeply. No field was looked for."},
	Stale:         {"The file has changed", "It no longer holds what this evidence observed, so it was not checked. Make new evidence of it."},
	Unknown:       {"The file could not be verified", "It is larger than the check may read, changed while it was read, or has no valid digest. Nothing is known about its fields."},
	Unavailable:   {"The file is not available", "It is gone, has expired, cannot be read or belongs to another conversation. Nothing is known about its fields."},
}

var refusalMeanings = map[int]meaning{
	http.StatusBadRequest:            {"The names were not accepted", "Give 1 to 16 different names, none blank, longer than 128 characters or with a control character."},
	http.StatusUnauthorized:          {"You are not signed in", "Sign in to the application, then try again."},
	http.StatusForbidden:             {"The request came from another site", "Open this page from the application itself, or paste its address into a new tab."},
	http.StatusNotFound:              {"There is no such evidence", "It does not exist, or it is not yours. The two look alike."},
	http.StatusRequestEntityTooLarge: {"The list is too long", "Give at most 16 names, of at most 128 characters each."},
	http.StatusInternalServerError:   {"The server could not look at the evidence", "Try again later. The server's log has the cause."},
}

// A panel is what the page shows: the record, or why not.
type panel struct {
	Evidence string
	File     filestore.Version
	Refused  meaning

	Nonce    string
	Statuses map[Status]meaning
	Refusals map[int]meaning
}

// servePanel reads no file: only the check does, on request.
func (h handler) servePanel(w http.ResponseWriter, r *http.Request) {
	p := panel{Evidence: r.PathValue("id"), Nonce: rand.Text(), Statuses: statusMeanings, Refusals: refusalMeanings}
	caller, no := h.admit(r)
	if no == nil {
		p.File, no = h.find(r, caller)
	}
	status := http.StatusOK
	if no != nil {
		status, p.Refused = no.status, refusalMeanings[no.status]
	}
	own := "'nonce-" + p.Nonce + "'"
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src "+own+"; style-src "+own+
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'")
	writeHeader(w, status, "text/html; charset=utf-8")
	_ = panelPage.ExecuteTemplate(w, "panel.html", p) // fails only if the client has gone
}
