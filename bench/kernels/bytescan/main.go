// Bytescan runs short, branchy loops over text: a tokenizer and a hash.
package main

import "kernels/internal/kernel"

func tokenize(text []byte) (words, numbers, lines uint64) {
	inWord := false
	for _, c := range text {
		switch {
		case 'a' <= c && c <= 'z':
			if !inWord {
				words++
			}
			inWord = true
		case '0' <= c && c <= '9':
			numbers += uint64(c - '0')
		case c == '\n':
			lines++
			fallthrough
		default:
			inWord = false
		}
	}
	return words, numbers, lines
}

func adler(text []byte) uint64 {
	a, b := uint64(1), uint64(0)
	for i := 0; i < len(text); i++ {
		a += uint64(text[i])
		b += a
	}
	return b<<16 ^ a
}

func main() {
	const alphabet = "abcdefghijklmnopqrstuvwxyzetaoinetaoin     07\n"
	random, text := kernel.Random(1), make([]byte, 64<<10)
	for i := range text {
		text[i] = alphabet[random.Next()%uint64(len(alphabet))]
	}
	kernel.Main(5000, func(n int) uint64 {
		words, numbers, lines := tokenize(text[n%64:])
		return words + numbers + lines + adler(text[n%64:])
	})
}
