-- Channel id: from the name of the channel, or else from the address.
INSERT INTO ${output}
SELECT auction, bidder, price, channel,
  CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
    ELSE REGEXP_SUBSTR(url, '(&|^)channel_id=([^&]*)', 1, 1, '', 2) END AS channel_id
FROM bids
WHERE REGEXP_SUBSTR(url, '(&|^)channel_id=([^&]*)', 1, 1, '', 2) IS NOT NULL OR LOWER(channel) IN ('apple', 'google', 'facebook', 'baidu');
