package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// noticeCookie carries a notice across one redirect. A link can't set it.
	noticeCookie = "automata_notice"
	// aloneMark leads a notice that has a page of its own.
	aloneMark = "!"
	// liveHeader is on the requests with which a page redraws itself.
	liveHeader = "X-Live"
)

// leaveNotice has the next page show a notice. With alone, that page shows nothing else,
// so that the second half of a double click can't decide the next item of a queue.
func (v *visit) leaveNotice(notice string, alone bool) {
	value := url.QueryEscape(notice)
	if alone {
		value = aloneMark + value
	}
	http.SetCookie(v.w, v.newCookie(noticeCookie, value, "/", time.Now().Add(time.Minute)))
}

// takeNotice shows the notice that was left, once.
func (v *visit) takeNotice() (alone bool) {
	value := v.cookie(noticeCookie)
	if value == "" || v.r.Method != http.MethodGet || v.r.Header.Get(liveHeader) != "" {
		return false
	}
	http.SetCookie(v.w, v.newCookie(noticeCookie, "", "/", time.Time{}))
	value, alone = strings.CutPrefix(value, aloneMark)
	v.Notice, _ = url.QueryUnescape(value) // one that can't be read is left out
	return alone
}
