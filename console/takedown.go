package console

var takedownPages = []page{}

var takedownActions = map[string]action{}
