package console

var dataPages = []page{}

var dataActions = map[string]action{}
