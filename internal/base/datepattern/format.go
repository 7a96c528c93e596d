package datepattern

import (
	"fmt"
	"time"
)

// Format writes t, in its own zone, with English names.
func (p *Pattern) Format(t time.Time) string {
	var out []byte
	for _, part := range p.parts {
		out = part.appendTo(out, t)
	}
	return string(out)
}

func (p part) appendTo(out []byte, t time.Time) []byte {
	width := len(p.text)
	number := func(n int) []byte { return fmt.Appendf(out, "%0*d", width, n) }
	switch p.unit {
	case year:
		if width == 2 {
			return number(t.Year() % 100)
		}
		return number(t.Year())
	case month:
		if p.isName() {
			return append(out, p.shorten(t.Month().String())...)
		}
		return number(int(t.Month()))
	case day:
		return number(t.Day())
	case weekday:
		return append(out, p.shorten(t.Weekday().String())...)
	case hour:
		return number(t.Hour())
	case hour12:
		return number((t.Hour()+11)%12 + 1)
	case minute:
		return number(t.Minute())
	case second:
		return number(t.Second())
	case fraction:
		return append(out, fmt.Sprintf("%09d", t.Nanosecond())[:width]...)
	case meridiem:
		return t.AppendFormat(out, "PM")
	case zone:
		return t.AppendFormat(out, zoneLayouts[p.text])
	default:
		return append(out, p.text...)
	}
}

var zoneLayouts = map[string]string{"zzz": "-07:00", "XXX": "Z07:00", "K": "Z07:00", "XX": "Z0700", "Z": "Z0700", "X": "Z07"}

func (p part) shorten(name string) string {
	if len(p.text) == 3 {
		return name[:3]
	}
	return name
}
