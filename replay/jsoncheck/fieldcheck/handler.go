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
	record  = "/api/v1/execution-evidence/{id}"
	maxBody = 16 << 10 // holds the longest valid list with every character escaped
)

// HandlerConfig connects the handler to an application. It needs Files, Identify and Evidence.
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
	// TrustedOrigins lists other sites whose pages may send requests, such as "https://app.example.com".
	TrustedOrigins []string
}

// NewHandler serves POST /api/v1/execution-evidence/{id}/json-check. The body
// is {"requiredFields": [...]}, and the reply a [Result]. Beside it,
// GET /api/v1/execution-evidence/{id}/panel is a page that shows the record and
// runs the check, with the same permissions.
//
// A refusal is {"error": "..."}, with status 403 for a request from another
// site, 401 for no identity, 413 for a body over 16 KiB, 400 for any other bad
// body, and 404 alike for evidence that does not exist and evidence that is
// someone else's.
func NewHandler(c HandlerConfig) (http.Handler, error) {
	if c.Files == nil || c.Identify == nil || c.Evidence == nil {
		return nil, errors.New("fieldcheck: set Files, Identify and Evidence in HandlerConfig")
	}
	h := handler{c, http.NewCrossOriginProtection()}
	for _, origin := range c.TrustedOrigins {
		if err := h.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("fieldcheck: TrustedOrigins: %w", err)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+record+"/json-check", h.serveCheck)
	mux.HandleFunc("GET "+record+"/panel", h.servePanel)
	return mux, nil
}

type handler struct {
	HandlerConfig
	origins *http.CrossOriginProtection
}

type refusal struct {
	status  int
	Message string `json:"error"`
}

func (h handler) serveCheck(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if result, no := h.check(r); no != nil {
		reply(w, no.status, no)
	} else {
		reply(w, http.StatusOK, result)
	}
}

func (h handler) check(r *http.Request) (Result, *refusal) {
	caller, no := h.admit(r)
	if no != nil {
		return Result{}, no
	}
	fields, err := readFields(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return Result{}, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes", maxBody)}
	}
	if err != nil {
		return Result{}, &refusal{http.StatusBadRequest, err.Error()}
	}
	file, no := h.find(r, caller)
	if no != nil {
		return Result{}, no
	}
	result, err := Check(h.Files, Request{File: file, Budget: cmp.Or(h.Budget, filestore.MaxBudget), RequiredFields: fields})
	if err != nil {
		return Result{}, &refusal{http.StatusBadRequest, err.Error()}
	}
	return result, nil
}

func (h handler) admit(r *http.Request) (filestore.Owner, *refusal) {
	asPost := *r // the protection lets every GET through
	asPost.Method = http.MethodPost
	if h.origins.Check(&asPost) != nil {
		return filestore.Owner{}, &refusal{http.StatusForbidden, "the request comes from another site"}
	}
	caller, ok := h.Identify(r)
	if !ok || caller.Workspace == "" || caller.User == "" {
		return filestore.Owner{}, &refusal{http.StatusUnauthorized, "the request has no identity"}
	}
	return caller, nil
}

func (h handler) find(r *http.Request, caller filestore.Owner) (filestore.Version, *refusal) {
	switch file, err := h.Evidence(r.Context(), r.PathValue("id")); {
	case errors.Is(err, fs.ErrNotExist), err == nil && !owns(caller, file.Owner):
		return filestore.Version{}, &refusal{http.StatusNotFound, "there is no such evidence"}
	case err != nil:
		slog.ErrorContext(r.Context(), "fieldcheck: the evidence could not be looked up", "error", err)
		return filestore.Version{}, &refusal{http.StatusInternalServerError, "the evidence could not be checked"}
	default:
		return file, nil
	}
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

func reply[T any](w http.ResponseWriter, status int, body T) {
	writeHeader(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

func writeHeader(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}
