// Panel serves the evidence panel for one JSON file, on loopback.
//
//	go run ./examples/panel [file.json]
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/agenteval/agenteval/replay/artifact/filestore"
	"github.com/agenteval/agenteval/replay/jsoncheck/fieldcheck"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := serve(ctx, os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, args []string, out io.Writer) (err error) {
	data := []byte(`{"title": "Quarterly totals", "total": 0, "approver": null}`)
	if len(args) > 0 {
		if data, err = os.ReadFile(args[0]); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "panel")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, owner := filestore.Open(dir), filestore.Owner{Workspace: "demo", User: "you", Conversation: "first"}
	file := filestore.Version{ID: store.Put(filestore.File{Data: data, Owner: owner}, nil), SHA256: filestore.Digest(data), Owner: owner}

	// An application reads its login cookie in Identify. Here, whoever has the address is the owner.
	evidence := rand.Text()
	handler, err := fieldcheck.NewHandler(fieldcheck.HandlerConfig{
		Files:    store,
		Identify: func(*http.Request) (filestore.Owner, bool) { return owner, true },
		Evidence: func(_ context.Context, id string) (filestore.Version, error) {
			if id != evidence {
				return filestore.Version{}, fs.ErrNotExist
			}
			return file, nil
		},
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	fmt.Fprintf(out, "http://%s/api/v1/execution-evidence/%s/panel\n", listener.Addr(), evidence)
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
