package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/wire"
)

// startBatch posts a gig for each line of --batch.
func (p *post) startBatch(ctx context.Context, book localstate.Book, args []string) error {
	if err := p.batch.inspect(args); err != nil {
		return err
	}
	// Made of the flags alone, so that a mistake in them isn't blamed on every line.
	terms, err := p.terms.task(ctx, "-")
	if err != nil {
		return err
	}
	run := &batch{
		awaiting: &p.awaiting, batchFlags: *p.batch, book: book, board: p.url.String(),
		terms: string(wire.Marshal(terms)), cheques: p.terms.attempts,
	}
	run.lines, err = readBatch(ctx, run.path, p.cmd.InOrStdin(), func(line batchLine) error {
		_, err := p.lineTask(terms, line)
		return err
	})
	if err != nil {
		return err
	}
	fee, err := p.fee(ctx)
	if err != nil {
		return err
	}
	entry, err := newEntry(ctx, run.board, terms)
	if err != nil {
		return err
	}
	if run.config, err = p.config(ctx, fee, entry); err != nil {
		return err
	}
	run.fee, run.price, run.config.OnPayment = money.Amount(fee), money.Amount(entry.Cost()), nil
	run.place = func(ctx context.Context, line batchLine, item *localstate.Item) (*client.Delivery, localstate.Entry, error) {
		task, err := p.lineTask(terms, line)
		if err != nil {
			return nil, entry, err
		}
		task.Files = run.files
		posting, err := run.client.PostWithID(ctx, item.MessageID, task)
		if err != nil {
			return nil, entry, err
		}
		posting.RequireEscrow(entry.Escrow) // the commission that the batch has stated, if the board has raised it since
		titled := entry
		titled.Title = task.GetTitle()
		return &client.Delivery{Party: posting.Party}, titled, nil
	}
	return run.run(ctx)
}

// lineTask makes a line's gig on the given terms. A JSON string is its text, and an object its task_params.
func (p *post) lineTask(terms *pb.TaskDelegation, line batchLine) (*pb.TaskDelegation, error) {
	text, isObject := line.text, line.isJSON && line.text[0] == '{'
	if line.isJSON && !isObject && (line.text[0] != '"' || json.Unmarshal([]byte(line.text), &text) != nil) {
		return nil, errors.New("must be a JSON string, which is the gig's text, or an object, which is its task_params")
	}
	var params struct {
		Text *string `json:"text"`
	}
	if isObject && json.Unmarshal([]byte(line.text), &params) == nil && params.Text != nil {
		text = *params.Text
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the text is empty")
	}
	task, own := proto.CloneOf(terms), client.TextTask(text)
	task.Description, task.TaskParams = own.GetDescription(), own.GetTaskParams()
	if isObject {
		task.TaskParams = line.text
	}
	if p.terms.title == "" {
		if task.Title = own.GetTitle(); p.terms.private {
			task.Title = brief.PrivateTitle
		}
	}
	return task, wire.Validate(task)
}
