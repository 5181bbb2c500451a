package refusal

import (
	"errors"
	"testing"
)

func TestARefusalMatchesItsReasonAndTellsItsCause(t *testing.T) {
	for reason, c := range map[Reason]struct {
		err  error
		want Error
	}{
		NotFound:          {NotFound.Because("no %s", "gig"), Error{Reason: NotFound, Message: "no gig"}},
		"INVALID_REQUEST": {Invalid("q", "is long"), Error{Reason: "INVALID_REQUEST", Message: "is long", Field: "q"}},
		StaleRevision:     {Stale(1, 2), Error{Reason: StaleRevision, Message: "revision 1 is not current: the current revision is 2", Revision: 2}},
	} {
		got, _ := errors.AsType[*Error](c.err)
		if *got != c.want || got.Error() != c.want.Message || !errors.Is(c.err, reason) || errors.Is(c.err, WrongState) || reason.Error() != string(reason) {
			t.Errorf("%s: got %+v", reason, *got)
		}
	}
}
