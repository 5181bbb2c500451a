package console

var incomePages = []page{}
