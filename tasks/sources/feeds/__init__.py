"""The picture items of NewsML-G2 and ninjs files. No URL is ever fetched."""
