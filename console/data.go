package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/sheet"
)

var dataPages = []page{
	{path: "/workspace/data", template: "my-data", title: "My data", private: true},
	{path: "/workspace/export.jsonl", title: "My data", download: downloadExport, private: true},
}

var dataActions = map[string]action{
	"EraseAccount": {rpc: pb.ModerationService_EraseAccount_FullMethodName, weighty: true},
}

func downloadExport(v *visit) error { return sheet.ServeExport(v.ctx, v.w, v.registry) }
