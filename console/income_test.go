package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestOperatorsSeeIncomeAndRunTheDoctor(t *testing.T) {
	t.Parallel()
	const income, doctor = "/workspace/staff/income", "/workspace/staff/doctor"
	s := servertest.Start(t)
	operator, reviewer := staffOf(t, s)
	operator.shows(income, "<rect", "No payment was settled")
	s.PostAs(party.New())
	operator.shows(income, "differs", "Income of 0.01 USDC", "Reconciled with the journal", `<rect class="received"`, "<td>0.01</td>")
	operator.shows(income+".csv?reason=Books", "<html", "total,0.01,0,0,0.01,1,true,true")
	if p := operator.visit(income+"?from=2001", ""); p.status != http.StatusBadRequest || !strings.Contains(p.body, "366 days of the end") {
		t.Errorf("%d %s", p.status, p.body)
	}

	body := operator.ok(doctor, operator.formIn(operator.ok(doctor), "CheckSetup", "reason", "Before launch.")...)
	if !strings.Contains(body, "No check failed") || !strings.Contains(body, "a test file was written") {
		t.Error(body)
	}
	operator.shows("/workspace/staff/audit", "No decision", "Books", "Before launch.")
	for _, path := range []string{income, income + ".csv", doctor} {
		if status := reviewer.visit(path, "").status; status != http.StatusForbidden {
			t.Errorf("a reviewer gets %d at %s", status, path)
		}
	}
}
