package lifecycle

import (
	"bytes"
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/order"
)

// fileRequest asks for files on behalf of the caller, and of any other owners.
func (s *service) fileRequest(ctx context.Context, field string, ids []string, owners ...file.Owner) (file.Request, error) {
	if len(ids) == 0 {
		return file.Request{}, nil
	}
	by, err := auth.UploaderOf(ctx, s.Store.View(ctx))
	return file.Request{Field: field, IDs: ids, Owners: append(owners, by.Owner)}, err
}

// orderOwner names the owner of the files that came inside the request for an order.
func orderOwner(request secret.Digest) file.Owner { return file.Owner("order " + request) }

// storeInline stores the files that came inside the request for an order, and adds them to what it orders.
// It refuses those that couldn't be attached together, before anyone is asked to pay.
func (s *service) storeInline(ctx context.Context, req *pb.CreateOrderRequest, owner file.Owner) error {
	stored := file.Request{Field: "files", Owners: []file.Owner{owner}}
	for _, inline := range req.GetInlineFiles() {
		f, err := s.Files.Put(ctx, blob.Upload{
			Owner: owner, Name: inline.GetName(), MediaType: inline.GetMediaType(), Size: new(int64(len(inline.GetData()))), Bytes: bytes.NewReader(inline.GetData()),
		})
		switch {
		case err != nil:
			return err
		case req.GetPurchase() != nil:
			req.Purchase.Files = append(req.Purchase.Files, f.ID)
		default:
			req.Task.Files = append(req.Task.Files, f.ID)
		}
		stored.IDs = append(stored.IDs, f.ID)
	}
	_, err := s.Store.View(ctx).Attachable(stored)
	return err
}

// orderedFiles asks for the files of an order.
func (s *service) orderedFiles(ctx context.Context, o *order.Order, ids []string) (file.Request, error) {
	return s.fileRequest(ctx, "files", ids, orderOwner(o.Request), file.Owner(o.Wallet))
}
