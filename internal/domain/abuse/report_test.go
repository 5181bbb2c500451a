package abuse

import (
	"errors"
	"slices"
	"testing"
)

func TestAFullQueueTakesOnlyRepeats(t *testing.T) {
	waiting := &Report{Reason: "Spam."}
	one, most := []*Report{waiting}, slices.Repeat([]*Report{waiting}, MaxOpenOnSubject)
	for name, c := range map[string]struct {
		queue   Queue
		report  Report
		earlier *Report
		err     error
	}{
		"another reason":           {Queue{one, 1}, Report{Reason: "Fraud."}, nil, nil},
		"another reporter":         {Queue{one, 1}, Report{Reason: "Spam.", Reporter: "0x1"}, nil, nil},
		"the last place":           {Queue{most[1:], MaxOpen - 1}, Report{Reason: "Fraud."}, nil, nil},
		"a full subject":           {Queue{most, MaxOpenOnSubject}, Report{Reason: "Fraud."}, nil, errFull},
		"a full board":             {Queue{nil, MaxOpen}, Report{Reason: "Fraud."}, nil, errFull},
		"a repeat when it is full": {Queue{most, MaxOpen}, Report{Reason: "Spam."}, waiting, nil},
	} {
		if earlier, err := c.queue.Admit(&c.report); earlier != c.earlier || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v", name, earlier, err)
		}
	}
}
