package cli

import (
	"errors"
	"iter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// paged is a reply whose first field is one page of a list.
type paged interface{ GetNextPageToken() string }

// pager is the flags of a command that lists.
type pager struct {
	limit int
	all   bool
	keep  func(proto.Message) bool
}

func addPagerFlags(flags *pflag.FlagSet, keep func(proto.Message) bool) *pager {
	p := &pager{keep: keep, all: keep == nil}
	flags.IntVar(&p.limit, "limit", 50, "the most to list")
	if keep != nil {
		flags.BoolVar(&p.all, "all", false, "also list those that have ended")
	}
	return p
}

// fetch joins pages until it has the limit, or all. It sets the page token in req before each call of next.
func (p *pager) fetch(req proto.Message, next func() (proto.Message, error)) (proto.Message, error) {
	if p.limit < 1 {
		return nil, errors.New("--limit must be at least 1")
	}
	var items []protoreflect.Value
	for r := req.ProtoReflect(); ; {
		r.Set(fieldOf(r, "limit"), protoreflect.ValueOfInt32(int32(min(p.limit-len(items), largestPage))))
		reply, err := next()
		if err != nil {
			return nil, err
		}
		page := reply.ProtoReflect()
		list := page.Mutable(page.Descriptor().Fields().Get(0)).List()
		for i := range list.Len() {
			if p.all || p.keep(list.Get(i).Message().Interface()) {
				items = append(items, list.Get(i))
			}
		}
		token := page.Get(fieldOf(page, "next_page_token"))
		if token.String() == "" || len(items) >= p.limit {
			list.Truncate(0)
			for _, item := range items {
				list.Append(item)
			}
			return reply, nil
		}
		r.Set(fieldOf(r, "page_token"), token)
	}
}

// firstItems gives up to limit items, and says so if there are more.
func firstItems[T any](cmd *cobra.Command, source iter.Seq2[T, error], limit int) (found []T, _ error) {
	for item, err := range source {
		if err != nil {
			return nil, err
		}
		if len(found) == limit {
			cmd.PrintErrln("There are more: raise --limit.")
			break
		}
		found = append(found, item)
	}
	return found, nil
}
