<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.001.001.09">
  <CstmrCdtTrfInitn>
    <GrpHdr>
      <MsgId>NY-2026-0917</MsgId>
      <CreDtTm>2026-09-17T08:30:00</CreDtTm>
      <NbOfTxs>3</NbOfTxs>
      <CtrlSum>1727.35</CtrlSum>
      <InitgPty><Nm>North Yard</Nm></InitgPty>
    </GrpHdr>
    <PmtInf>
      <PmtInfId>SUPPLIERS</PmtInfId>
      <PmtMtd>TRF</PmtMtd>
      <NbOfTxs>2</NbOfTxs>
      <CtrlSum>527.35</CtrlSum>
      <ReqdExctnDt><Dt>2026-09-18</Dt></ReqdExctnDt>
      <Dbtr><Nm>North Yard</Nm></Dbtr>
      <DbtrAcct><Id><IBAN>DE00100000000000000042</IBAN></Id></DbtrAcct>
      <DbtrAgt><FinInstnId><BICFI>TESTDEFFXXX</BICFI></FinInstnId></DbtrAgt>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>INV-2041</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">407.25</InstdAmt></Amt>
        <Cdtr><Nm>Harbour Tools</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>NL00TEST0000000001</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>Invoice 2041</Ustrd></RmtInf>
      </CdtTrfTxInf>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>INV-88</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">920.10</InstdAmt></Amt>
        <Cdtr><Nm>Segel &amp; Söhne</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>DE00100000000000000007</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>Invoice 88</Ustrd></RmtInf>
      </CdtTrfTxInf>
    </PmtInf>
    <PmtInf>
      <PmtInfId>RENT</PmtInfId>
      <PmtMtd>TRF</PmtMtd>
      <NbOfTxs>1</NbOfTxs>
      <CtrlSum>1200.00</CtrlSum>
      <ReqdExctnDt><Dt>2026-10-01</Dt></ReqdExctnDt>
      <Dbtr><Nm>North Yard</Nm></Dbtr>
      <DbtrAcct><Id><IBAN>DE00100000000000000042</IBAN></Id></DbtrAcct>
      <DbtrAgt><FinInstnId><BICFI>TESTDEFFXXX</BICFI></FinInstnId></DbtrAgt>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>NOTPROVIDED</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">1200.00</InstdAmt></Amt>
        <Cdtr><Nm>Quayside Estates</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>FR0000000000000000000000003</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>October</Ustrd></RmtInf>
      </CdtTrfTxInf>
    </PmtInf>
  </CstmrCdtTrfInitn>
</Document>
