package a2a

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// noStatus is the status that no work has.
const noStatus = pb.WorkStatus_WORK_STATUS_UNSPECIFIED

var states = map[pb.WorkStatus]a2a.TaskState{
	pb.WorkStatus_WORK_STATUS_AWAITING_SCOPE:      a2a.TaskStateSubmitted,
	pb.WorkStatus_WORK_STATUS_AWAITING_ACCEPTANCE: a2a.TaskStateInputRequired,
	pb.WorkStatus_WORK_STATUS_IN_PROGRESS:         a2a.TaskStateWorking,
	pb.WorkStatus_WORK_STATUS_IN_REVIEW:           a2a.TaskStateWorking,
	pb.WorkStatus_WORK_STATUS_REVISION_REQUESTED:  a2a.TaskStateInputRequired,
	pb.WorkStatus_WORK_STATUS_ACCEPTED:            a2a.TaskStateCompleted,
	pb.WorkStatus_WORK_STATUS_REJECTED:            a2a.TaskStateRejected,
	pb.WorkStatus_WORK_STATUS_CANCELLED:           a2a.TaskStateCanceled,
}

// statusesOf lists the statuses that show as a state, and tells whether A2A has that state.
func statusesOf(state a2a.TaskState) (statuses []pb.WorkStatus, known bool) {
	if state == a2a.TaskStateFailed || state == a2a.TaskStateAuthRequired {
		return []pb.WorkStatus{noStatus}, true
	}
	for status, shown := range states {
		if shown == state {
			statuses = append(statuses, status)
		}
	}
	return statuses, len(statuses) > 0
}

// summary is a task's metadata.astra6: what its state leaves out, and what a
// provider has to know to do the work.
type summary struct {
	Status   string   `json:"status"`
	Revision int32    `json:"revision"`
	AgentID  string   `json:"agentId"`
	Title    string   `json:"title"`
	Brief    string   `json:"brief"`
	Criteria []string `json:"criteria"`
	// Note is the reason for the last change of status.
	Note string `json:"note,omitempty"`
	// EndOfferedBy is the party that waits for the other to agree to end the work.
	EndOfferedBy string `json:"endOfferedBy,omitempty"`
}

func taskIn(reply interface{ GetWork() *pb.Work }, err error) (*a2a.Task, error) {
	if err != nil {
		return nil, err
	}
	return taskOf(reply.GetWork()), nil
}

func taskOf(work *pb.Work) *a2a.Task {
	about := summary{
		Status: wire.Name(work.GetStatus()), Revision: work.GetRevision(),
		AgentID: work.GetAgentId(), Title: work.GetTitle(), Brief: work.GetBrief(), Criteria: work.GetCriteria(),
	}
	if work.EndOfferedBy != nil {
		about.EndOfferedBy = wire.Name(work.GetEndOfferedBy())
	}
	for _, step := range work.GetHistory() {
		if step.Event == nil {
			about.Note = step.GetNote()
		}
	}
	task := &a2a.Task{
		ID: a2a.TaskID(work.GetId()), ContextID: work.GetId(),
		Status: a2a.TaskStatus{State: states[work.GetStatus()], Timestamp: new(work.GetUpdatedAt().AsTime())},
	}
	task.SetMeta("astra6", about)
	if task.Status.State == a2a.TaskStateCompleted {
		task.Artifacts = []*a2a.Artifact{{ID: "result", Name: work.GetTitle(), Parts: a2a.ContentParts{{Content: a2a.URL(work.GetArtifact())}}}}
	}
	return task
}
