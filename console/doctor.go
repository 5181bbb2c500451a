package console

var doctorPages = []page{}

var doctorActions = map[string]action{}
