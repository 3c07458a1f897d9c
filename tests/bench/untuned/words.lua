for round = 1, 12 do
  local lines, counts, words = {}, {}, {}
  for i = 1, 30000 do
    lines[i] = string.format("w%d x%d y%d", i * 7919 % 5003, i % 97, i * round % 20011)
  end
  for word in table.concat(lines, "\n"):gsub("x", "z"):gmatch("%w+") do
    counts[word] = (counts[word] or 0) + 1
  end
  for word, count in pairs(counts) do words[#words + 1] = {word = word, count = count} end
  table.sort(words, function(one, other) return one.word < other.word end)
end
