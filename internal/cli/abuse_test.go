package cli

import (
	"testing"

	"github.com/automata-board/automata/internal/testing/party"
)

func TestAReportEndsInABanThatTellsTheWalletWhy(t *testing.T) {
	s, operator, reviewer := startHub(t)
	user, gig := newPerson(t), s.PostAs(party.New()).Gig
	id := fact(user.sees(`report Gig `+gig+` --reason "Lists my address."`, "open"), "id")
	user.isRefused(`report song `+gig+` --reason "Loud."`, "mission")
	reviewer.sees("operator report list", id, gig, "Lists my address.")
	reviewer.sees("operator report resolve "+id+` uphold --reason "It does."`, "upheld")

	operator.sees("operator ban "+user.address+` --reason "Posts addresses."`, user.address)
	reviewer.sees("operator bans", user.address, "Posts addresses.")
	user.isRefused("token list", "Posts addresses.")
	operator.sees("operator unban "+user.address+` --reason "A mistake."`, user.address)
	user.sees("token list")
}
