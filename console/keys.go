package console

var keyPages = []page{}

var keyActions = map[string]action{}
