package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
)

var webhookPages = []page{
	{path: "/workspace/staff/webhooks", template: "staff-webhooks", title: "Staff: webhooks", load: loadWebhooks, private: true},
}

var webhookActions = map[string]action{
	"SendTestWebhook": {rpc: pb.OperatorService_SendTestWebhook_FullMethodName, done: say("A test is on its way to each receiver. Reload the page to see how it went.")},
	"ResendWebhook":   {rpc: pb.OperatorService_ResendWebhook_FullMethodName, done: say("The webhook is on its way again. Reload the page to see how it went.")},
}

func loadWebhooks(v *visit) (any, error) {
	filter, err := filled(v, &pb.ListWebhooksRequest{}, "status", "pageToken")
	if err != nil {
		return nil, err
	}
	return v.operator.ListWebhooks(v.ctx, filter)
}
