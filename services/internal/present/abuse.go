package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Ban is nil for nil.
func Ban(b *abuse.Ban) *pb.Ban {
	if b == nil {
		return nil
	}
	return &pb.Ban{Address: b.Wallet, Reason: b.Reason, BannedBy: b.BannedBy, BannedAt: Time(b.BannedAt)}
}

// OwnReport gives a report as its reporter may see it: without who resolved it, and why.
func OwnReport(r *abuse.Report) *pb.AbuseReport {
	return &pb.AbuseReport{
		Id: r.ID, Kind: wire.Known[pb.ReportKind](r.Kind), Subject: r.Subject, Reason: r.Reason, Reporter: Optional(r.Reporter),
		Status: wire.Known[pb.ReportStatus](r.Status), CreatedAt: Time(r.CreatedAt), ResolvedAt: Time(r.ResolvedAt),
	}
}
