// Package period reads dates as people type them. Each names a stretch of time,
// so a range that ends in March has all of March.
package period

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

// length is in years, months and days. An instant has none.
type length [3]int

var (
	year    = length{1, 0, 0}
	month   = length{0, 1, 0}
	day     = length{0, 0, 1}
	instant = length{}
)

// layouts leaves out 3/4/2026, whose month depends on the reader's country.
var layouts = map[length][]string{
	year:  {"2006"},
	month: {"2006-1", "2006/1", "Jan 2006", "January 2006"},
	day:   {"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"},
	instant: {
		"2006-1-2T15:04:05Z07:00", "2006-1-2T15:04Z07:00", "2006-1-2T15:04:05", "2006-1-2T15:04",
		"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04",
	},
}

var (
	daysAgo = regexp.MustCompile(`^(\d{1,4}) ?(?:D|DAYS?)(?: AGO)?$`)
	ordinal = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b`)
	// lostPlus is an offset whose + was put in a URL as it is, where it means a space.
	lostPlus = regexp.MustCompile(`(:[\d.]+) (\d\d:\d\d)$`)
)

// parse gives the start and the length of what a text names, in now's zone unless it has its own.
func parse(text string, now time.Time) (time.Time, length, bool) {
	text = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ",", " "))), " ")
	y, m, d := now.Date()
	date := func(y int, m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, now.Location()) }
	switch text {
	case "NOW":
		return now, instant, true
	case "TODAY":
		return date(y, m, d), day, true
	case "YESTERDAY":
		return date(y, m, d-1), day, true
	case "THIS MONTH":
		return date(y, m, 1), month, true
	case "LAST MONTH":
		return date(y, m-1, 1), month, true
	case "THIS YEAR":
		return date(y, 1, 1), year, true
	case "LAST YEAR":
		return date(y-1, 1, 1), year, true
	}
	if match := daysAgo.FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1])
		return date(y, m, d-n), day, true
	}
	text = lostPlus.ReplaceAllString(ordinal.ReplaceAllString(text, "$1"), "$1+$2")
	for l, forms := range layouts {
		for _, layout := range forms {
			if start, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
				return start, l, true
			}
		}
	}
	return time.Time{}, instant, false
}

// Range gives the start of from and the end of to, which is the first instant
// that is left out. An empty text gives the zero time.
func Range(from, to string, now time.Time) (start, end time.Time, err error) {
	const hint = "must be a date such as 2026-03-31, 31 Mar 2026, 2026-03, yesterday or 2026-03-31T12:00:00Z"
	var ok bool
	if strings.TrimSpace(from) != "" {
		if start, _, ok = parse(from, now); !ok {
			return start, end, refusal.Invalid("from", hint)
		}
	}
	if strings.TrimSpace(to) == "" {
		return start, end, nil
	}
	last, l, ok := parse(to, now)
	if !ok {
		return start, end, refusal.Invalid("to", hint)
	}
	if end = last.AddDate(l[0], l[1], l[2]); !end.After(start) {
		return start, end, refusal.Invalid("to", "must be after the start of the range")
	}
	return start, end, nil
}

// Days is Range in whole days of UTC, of which there may be at most 366. It ends
// today unless to is given, and has 30 days unless from is.
func Days(from, to string, now time.Time) (start, end time.Time, err error) {
	const oneDay, usual, longest = 24 * time.Hour, 30, 366
	if strings.TrimSpace(to) == "" {
		to = "today"
	}
	if start, end, err = Range(from, to, now.UTC()); err != nil {
		return start, end, err
	}
	if end = end.UTC().Add(oneDay - 1).Truncate(oneDay); strings.TrimSpace(from) == "" {
		start = end.Add(-usual * oneDay)
	}
	if start = start.UTC().Truncate(oneDay); end.Sub(start) > longest*oneDay {
		return start, end, refusal.Invalid("from", "must be within 366 days of the end of the range")
	}
	return start, end, nil
}
