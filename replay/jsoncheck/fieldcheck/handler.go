package fieldcheck

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/agenteval/agenteval/replay/artifact/filestore"
	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

const (
	route   = "POST /api/v1/execution-evidence/{id}/json-check"
	maxBody = 16 << 10 // holds the longest valid list with every character escaped
)

// HandlerConfig connects the handler to an application. Only Budget is optional.
type HandlerConfig struct {
	Files Reader
	// Identify says who is calling, or returns false. A caller needs a workspace
	// and a user, and may check only evidence of which both are the owner's. A
	// caller with a conversation is confined to that one.
	Identify func(*http.Request) (filestore.Owner, bool)
	// Evidence returns the file that an evidence record observed, or an error
	// that wraps [fs.ErrNotExist].
	Evidence func(ctx context.Context, id string) (filestore.Version, error)
	// Budget is the most that is read, in bytes. Zero means
	// [filestore.MaxBudget]; with a negative one nothing is read.
	Budget int
}

// NewHandler serves POST /api/v1/execution-evidence/{id}/json-check. The body
// is {"requiredFields": [...]}, and the reply a [Result].
//
// A refusal is {"error": "..."}, with status 401 for no identity, 413 for a body
// over 16 KiB, 400 for any other bad body, and 404 alike for evidence that does
// not exist and evidence that is someone else's.
func NewHandler(c HandlerConfig) (http.Handler, error) {
	if c.Files == nil || c.Identify == nil || c.Evidence == nil {
		return nil, errors.New("fieldcheck: set Files, Identify and Evidence in HandlerConfig")
	}
	mux := http.NewServeMux()
	mux.HandleFunc(route, c.serve)
	return mux, nil
}

func (c HandlerConfig) serve(w http.ResponseWriter, r *http.Request) {
	caller, ok := c.Identify(r)
	if !ok || caller.Workspace == "" || caller.User == "" {
		refuse(w, http.StatusUnauthorized, "the request has no identity")
		return
	}
	fields, err := readFields(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes", maxBody))
		return
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	file, err := c.Evidence(r.Context(), r.PathValue("id"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !owns(caller, file.Owner) {
		refuse(w, http.StatusNotFound, "there is no such evidence")
		return
	}
	var result Result
	if err == nil {
		result, err = Check(c.Files, Request{File: file, Budget: cmp.Or(c.Budget, filestore.MaxBudget), RequiredFields: fields})
	}
	if err != nil {
		slog.ErrorContext(r.Context(), "fieldcheck: the check failed", "error", err)
		refuse(w, http.StatusInternalServerError, "the evidence could not be checked")
		return
	}
	reply(w, http.StatusOK, result)
}

func owns(caller, owner filestore.Owner) bool {
	caller.Conversation = cmp.Or(caller.Conversation, owner.Conversation)
	return caller == owner
}

func readFields(body io.Reader) ([]string, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	errShape := errors.New(`the body must be exactly {"requiredFields": ["name", ...]}`)
	root, problems := strictjson.Parse(data, strictjson.Limits{Depth: 2})
	if len(problems) > 0 || len(root.Items) != 1 {
		return nil, errShape
	}
	list := root.Get("requiredFields")
	if list.Kind != strictjson.Array {
		return nil, errShape
	}
	var fields []string
	for _, item := range list.Items {
		if item.Kind != strictjson.String {
			return nil, errShape
		}
		fields = append(fields, item.Text())
	}
	if err := ValidateFields(fields); err != nil {
		return nil, fmt.Errorf("requiredFields: %w", err)
	}
	return fields, nil
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"error": message})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
