package console

var abusePages = []page{}

var abuseActions = map[string]action{}
