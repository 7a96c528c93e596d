package table

import (
	"strings"
	"unicode"
)

const (
	digits = "0123456789"
	// maxLabelBytes is more than any label of a row of totals has.
	maxLabelBytes = 60
)

// totalsLabels are the words, in lower case, with which people and spreadsheets label a row of sums.
var totalsLabels = setOf(`total, totals, subtotal, subtotals, sub-total, sub total, grand total, overall total, sum, average,
	summe, gesamt, gesamtsumme, zwischensumme, insgesamt, ergebnis, gesamtergebnis, totaux, sous-total, total général, somme,
	totale, totale complessivo, subtotale, somma, totales, total general, suma, total geral, totais, soma, totaal, eindtotaal, subtotaal,
	totalt, summa, i alt, ialt, yhteensä, samtals, kokku, kopā, iš viso, razem, ogółem, celkem, součet, spolu, összesen, összeg, ukupno, skupaj,
	toplam, genel toplam, σύνολο, итого, итог, всего, общий итог, сумма, разом, всього, усього, общо, укупно, סה"כ, סה״כ, المجموع, الإجمالي, مجموع, جمع,
	कुल, รวม, tổng, tổng cộng, jumlah, 合計, 合计, 総計, 总计, 總計, 小計, 小计, 集計, 汇总, 計, 합계, 총계, 소계`)

// unitNames are common units of measure, and the words that label a row of them, in lower case.
var unitNames = setOf(`unit, units, einheit, unité, unidad, pcs, pc, ea, stk, qty, mg, g, kg, t, lb, lbs, oz, mm, cm, m, km, in, ft, mi, m2, m3, m², m³,
	ml, l, ms, s, sec, min, h, hours, days, years, km/h, m/s, mph, w, kw, kwh, mwh, v, hz, pa, kpa, hpa, bar, ppm, kb, mb, gb, eur, usd, gbp, chf, jpy, cny`)

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for item := range strings.SplitSeq(list, ",") {
		set[strings.TrimSpace(item)] = true
	}
	return set
}

// matchTotalsLabel reports whether a text is in totalsLabels, or starts or ends with one, as Total 2024 does.
func matchTotalsLabel(text string) (isWhole, isPart bool) {
	if len(text) > maxLabelBytes {
		return false, false
	}
	label := strings.ToLower(strings.Trim(text, " \u00a0:：*="))
	first, _, _ := strings.Cut(label, " ")
	last := label[strings.LastIndexByte(label, ' ')+1:]
	return totalsLabels[label], first != label && (totalsLabels[strings.TrimSuffix(first, ":")] || totalsLabels[last])
}

// isFigure reports whether a text starts as a number or a date does.
func isFigure(text string) bool {
	for _, r := range text {
		if unicode.IsDigit(r) {
			return true
		}
		if unicode.IsLetter(r) || r == '[' {
			return false
		}
	}
	return false
}

// isPlaceholder reports whether a text is blank, or a dash that stands for no value.
func isPlaceholder(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '-' && r != '–' && r != '—' && !unicode.IsSpace(r) })
}

func isBracketed(text string) bool {
	text = strings.TrimSpace(text)
	isEnclosed := strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") || strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")")
	return isEnclosed && len(text) > 2 && !strings.ContainsAny(text, `"{,`) && !isFigure(text[1:])
}

// isUnit knows kg, [anything], and signs such as %, € and °C.
func isUnit(text string) bool {
	text = strings.TrimSpace(text)
	hasSign := strings.ContainsFunc(text, func(r rune) bool { return r == '%' || r == '°' || unicode.Is(unicode.Sc, r) })
	return unitNames[strings.ToLower(text)] || isBracketed(text) || hasSign && !strings.ContainsAny(text, digits)
}
