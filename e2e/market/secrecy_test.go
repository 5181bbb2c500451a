package market_test

import (
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
)

// stored gives the bytes of every file in the data folder.
func (m *market) stored() string {
	m.T.Helper()
	var all strings.Builder
	folder := os.DirFS(m.data)
	m.OK(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		all.Write(data)
		return err
	}))
	return all.String()
}

// spellings gives the first half of a signature as it would read if it leaked:
// bare or in hex, and either of them at any alignment within base64.
func spellings(signature []byte) []string {
	r := hex.EncodeToString(signature[:32])
	forms := []string{string(signature[:32]), r, strings.ToUpper(r)}
	for _, form := range forms[:2] {
		for skip := range 3 {
			part := []byte(form[skip : skip+27])
			forms = append(forms, base64.StdEncoding.EncodeToString(part), base64.URLEncoding.EncodeToString(part))
		}
	}
	return forms
}

func shows(text string, signature []byte) bool {
	for _, form := range spellings(signature) {
		if strings.Contains(text, form) {
			return true
		}
	}
	return false
}

func (m *market) chequesAreUnreadable() {
	m.T.Helper()
	m.replies.mu.Lock()
	defer m.replies.mu.Unlock()
	for place, text := range map[string]string{"the data folder": m.stored(), "the log": m.Logs(), "a reply": m.replies.text.String()} {
		for _, cheque := range m.Cheques {
			signed, err := x402.Decode(cheque)
			m.OK(err)
			if shows(text, signed.Signature) {
				m.T.Errorf("a cheque's signature can be read in %s", place)
			}
		}
	}
}

func TestAKeptChequeIsShownToNobody(t *testing.T) {
	m := open(t, servertest.OnSQLite)
	buyer, worker := m.claimed()
	cheque := m.Authorize(buyer)
	signed, err := x402.Decode(cheque)
	m.OK(err)
	equal(t, "the search finds a signature in its header", shows(x402.EncodeHeader(cheque), signed.Signature), true)
	equal(t, "the search reaches the journal", strings.Contains(m.stored(), signed.Nonce.Hex()), true)

	m.Act(worker, delivery)
	m.reads(buyer, answer)
	m.reads(worker, answer)
	m.Act(buyer, dispute)
	m.disputes()
	m.cheque(buyer)
	m.chequesAreUnreadable()

	m.OK(m.rule(buyer.Gig, pay))
	m.comesTo(buyer.Gig, closed, paid)
	m.receipt(buyer.Gig)
	status, _ := m.raw("GET", "/api/hub/v1/operator/audit", m.SignIn(m.Operator, pb.Scope_SCOPE_HUB_OPERATE), "")
	equal(t, "the status of the audit trail", status, 200)
	m.chequesAreUnreadable()
}
