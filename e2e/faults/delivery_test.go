package faults

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

// reading is what a party got for a gig whose last acknowledged delivery was sent.
type reading struct{ gig, sent, result, file string }

// fileFor is the content of the file that goes with a result.
func fileFor(result string) string { return strings.Repeat(result+"\n", 1000) }

// upload stores the file for a worker's result.
func (r *run) upload(ctx context.Context, worker party.Party) (id string, _ error) {
	c := r.client(ctx)
	err := persist(ctx, "uploading", func() error {
		file, err := c.TryUpload(c.WithGrant(worker), "result.txt", fileFor(*worker.Result))
		id = file.GetFileId()
		return err
	})
	return id, err
}

// readDelivery reads a result and its file as the bearer of ctx, and notes both.
func (r *run) readDelivery(ctx context.Context, gig, sent string) (*pb.GetGigResultResponse, error) {
	c := r.client(ctx)
	got, err := c.GetGigResult(ctx, &pb.GetGigResultRequest{Id: gig})
	if err != nil {
		return nil, err
	}
	read := reading{gig: gig, sent: sent, result: got.GetResult()}
	for _, file := range got.GetFiles() {
		content, err := c.Download(ctx, file.GetFileId())
		if err != nil {
			return got, err
		}
		r.tally.add("files: read")
		read.file += content
	}
	r.note(func(h *history) { h.readings = append(h.readings, read) })
	return got, nil
}

// readAccepted reads every delivery that was accepted.
func (r *run) readAccepted(ctx context.Context) {
	for gig, d := range r.history.deals {
		if d.result != "" {
			_, err := r.readDelivery(party.Bearer(ctx, d.workerGrant), gig, d.result)
			must(r.t, err)
		}
	}
}

func (h *history) checkReadings(report reporter) {
	for _, read := range h.readings {
		if read.result != read.sent {
			report("gig %s gave the result %s after %s was delivered", read.gig, read.result, read.sent)
		} else if read.file != fileFor(read.sent) {
			report("gig %s gave another file than the one that was delivered", read.gig)
		}
	}
}
