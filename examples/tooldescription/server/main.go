// Server is the MCP server that the example puts to the test. With -vague, its
// tools have their old descriptions.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	vague := flag.Bool("vague", false, "use the old descriptions")
	flag.Parse()
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	for name, description := range map[string]string{"cancel": "Stops an order that has not shipped.", "refund": "Pays back an order that has arrived."} {
		if *vague {
			description = "Undoes an order."
		}
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Done."}}}, nil, nil
		})
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
