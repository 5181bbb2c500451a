package console

var webhookPages = []page{}

var webhookActions = map[string]action{}
