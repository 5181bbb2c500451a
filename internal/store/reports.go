package store

import (
	"cmp"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// resolvedReportLife is how long a report is kept after staff have resolved it.
const resolvedReportLife = 90 * day

// reportRow is abuse.Report with its mapping.
type reportRow struct {
	ID                     string
	Kind                   abuse.Kind
	Subject, Reason        string
	Reporter               string
	Status                 abuse.Status
	ResolvedBy, Resolution string
	CreatedAt              time.Time `gorm:"serializer:millis;autoCreateTime:false"`
	ResolvedAt             time.Time `gorm:"serializer:millis"`
}

func (reportRow) TableName() string { return "reports" }

func asReport(row *reportRow) *abuse.Report { return (*abuse.Report)(row) }

// Report gives a report in any status.
func (v View) Report(id string) (*abuse.Report, error) {
	row, err := first[reportRow](v.rows().Where("id = ?", strings.ToLower(id)))
	if row == nil {
		return nil, cmp.Or(err, refusal.NotFound.Because("no report has this id"))
	}
	return asReport(row), nil
}

// Reports lists the reports with a status, newest first.
func (v View) Reports(status abuse.Status, page Page) ([]*abuse.Report, string, error) {
	rows, next, err := paged[reportRow](v.db.Where("status = ?", status), "reports", "seq", page)
	return each(rows, asReport), next, err
}

// ReportsBy lists the reports that a wallet made while signed in, newest first.
func (v View) ReportsBy(wallet string, page Page) ([]*abuse.Report, string, error) {
	rows, next, err := paged[reportRow](v.db.Where("reporter = ? AND reporter <> ''", wallet), "reports", "seq", page)
	return each(rows, asReport), next, err
}

// ReportQueue reads what a new report on a subject is held against.
func (v View) ReportQueue(kind abuse.Kind, subject string) (q abuse.Queue, err error) {
	var rows []*reportRow
	err = v.lockKey("reports", "").Where("subject = ? AND kind = ? AND status = ?", subject, kind, abuse.Open).Find(&rows).Error
	if q.OnSubject = each(rows, asReport); err == nil {
		err = v.db.Table("reports").Where("status = ?", abuse.Open).Count(&q.Open).Error
	}
	return q, failed(err)
}

// AddReport writes a new report.
func (tx *Tx) AddReport(r *abuse.Report) error { return tx.insert((*reportRow)(r)) }

// SaveResolution writes how a report that the transaction has read was resolved.
func (tx *Tx) SaveResolution(r *abuse.Report) error {
	row := (*reportRow)(r)
	return written(tx.db.Model(row).Select("status", "resolved_by", "resolution", "resolved_at").Updates(row))
}
